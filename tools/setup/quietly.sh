#!/bin/bash
# quietly.sh NAME LABEL COMMAND...: runs the command with its output in logs/NAME.log of the build folder.
# It shows progress meanwhile, and the part of the log that says why if the command fails.
set -uo pipefail
log=${GATHER_BUILD:-build}/logs/$1.log
label=$2
shift 2
mkdir -p "${log%/*}" || exit
ninja_step='^\[([0-9]+)/([0-9]+)\]'

# One line, written over and over. It is cut short, since a line that wraps cannot be taken back.
show_on_terminal() {
  local line
  printf '%s ...' "$label"
  while read -r line; do
    printf '\r\033[K%.72s' "$label ... ${line//[[:cntrl:]]/}"
  done
  printf '\r\033[K'
}

# A line for each quarter of a build that is slow enough to need one.
show_in_pipe() {
  local line quarter shown=0
  echo "$label ..."
  while read -r line; do
    [[ $line =~ $ninja_step ]] || continue
    quarter=$((4 * BASH_REMATCH[1] / BASH_REMATCH[2]))
    if ((quarter > shown && quarter < 4 && SECONDS >= 5)); then
      echo "  step ${BASH_REMATCH[1]} of ${BASH_REMATCH[2]}"
      shown=$quarter
    fi
  done
}

# Ninja finishes the jobs that it has started, so the first error may lie well before the log's end.
show_cause() {
  if grep -Eq '^(FAILED: |CMake Error)' "$log"; then
    sed -En '/^(FAILED: |CMake Error)/,$p' "$log" | grep -Ev "$ninja_step" | head -n 25
  else
    tail -n 25 "$log"
  fi
}

"$@" 2>&1 | tee "$log" | if [[ -t 1 && ${TERM:-dumb} != dumb ]]; then show_on_terminal; else show_in_pipe; fi
status=$?
if ((status == 0)); then
  echo "$label: done in $SECONDS s"
else
  {
    echo "$label: failed"
    show_cause | cut -c 1-300 | sed 's/^/  /'
    echo "The whole log is $log"
  } >&2
fi
exit "$status"
