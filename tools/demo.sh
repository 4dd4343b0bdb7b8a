#!/bin/sh
# demo.sh BIN: shows an example before and after lowering, then runs and checks it.
set -eu
example=$(dirname "$0")/../docs/examples/lookup.mlir

printf '\n== The program\n'
cat "$example"
printf '\n== After gather-opt --gather-to-loops\n'
"$1/gather-opt" "$example" --gather-to-loops --cse --canonicalize
printf '== gather-run --check --explain, on seeded inputs\n'
"$1/gather-run" "$example" --check --explain
