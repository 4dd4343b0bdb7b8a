#!/bin/bash
# demo.sh BIN, from the repository's root: compiles, runs and checks an example, in one screenful.
set -euo pipefail
bin=$1
example=docs/examples/lookup.mlir
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

indent() { fold -s -w 98 | sed 's/^/  /; s/ *$//'; }

# input NAME: saves it for the run, and prints its elements. gather-run does both, so Python is not needed.
input() {
  local command=("$bin/gather-run" tools/demo_inputs.mlir --entry "$1" --backend reference)
  "${command[@]}" --output "$scratch/$1.npy"
  "${command[@]}" | tail -n +2
}

table=$(input table | paste -d '' - - - | sed '1s/^/%table = /; 2,$s/^/         /')
ids=$(input ids)
if ! "$bin/gather-run" $example --input "$scratch/table.npy" --input "$scratch/ids.npy" --check --explain \
  >"$scratch/printed" 2>"$scratch/explained"; then
  cat "$scratch/printed" "$scratch/explained" >&2
  exit 1
fi

cat <<END

The program, $example, picks rows of a table. A negative id counts from the end.
$(indent <$example)

gather-run compiled it to machine code for this CPU, and chose:
$(sed "s|^$example:[0-9:]* ||" "$scratch/explained" | indent)

It ran that code on these inputs, and the reference interpreter too, to compare them bit for bit:
$(indent <<<"$table")
  %ids   = $ids
$(indent <"$scratch/printed")

Next, with README.md as the guide to the manual:
  $bin/gather-opt $example --gather-to-loops      # the loops that it makes
  $bin/gather-opt $example --gather-differentiate # its gradient
  $bin/gather-run $example --benchmark            # the time of a call
  make test
END
