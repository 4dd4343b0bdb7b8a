#!/bin/sh
# lint.sh BUILD: runs every linter. Each ends with a line "ok NAME" or "FAILED NAME".
set -u
build=$1
status=0

check() {
  name=$1
  shift
  if "$@"; then echo "ok $name"; else echo "FAILED $name" && status=1; fi
}

# shellcheck disable=SC2317 # check calls it
# on_files "PATTERN..." COMMAND...
on_files() {
  patterns=$1
  shift
  echo "$patterns" | xargs git ls-files -z --cached --others --exclude-standard -- |
    xargs -0 -P "$(nproc)" -n 8 "$@"
}

# Two programs include headers that gather-compile writes.
headers=$build/generated
"$build/bin/gather-compile" docs/examples/lookup.mlir -o /dev/null --header "$headers/lookup.h"
"$build/bin/gather-compile" test/lib/Inputs/targets.mlir -o /dev/null --header "$headers/targets.h"

needs_toolkit=
if ! command -v ptxas >/dev/null; then
  needs_toolkit=':!test/cuda/header_test.c'
  echo "clang-tidy skips test/cuda/header_test.c, for want of the CUDA toolkit"
fi

check clang-format on_files '*.c *.h *.cpp' clang-format-22 --dry-run --Werror
check clang-tidy on_files "*.c *.cpp $needs_toolkit" clang-tidy-22 --quiet -p "$build" \
  --extra-arg="-isystem$(dirname "$(readlink -f "$(command -v ptxas || echo .)")")/../include"
check shellcheck on_files '*.sh .ci/run' shellcheck
check ruff "$build/linters/bin/ruff" check --quiet
check ruff-format "$build/linters/bin/ruff" format --check --quiet
check mypy "$build/linters/bin/mypy"
exit $status
