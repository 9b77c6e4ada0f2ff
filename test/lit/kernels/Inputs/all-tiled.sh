#!/bin/sh
# Usage: all-tiled.sh MAPSC SOURCE PROGRAM
# As agree.sh; and every access with a claim must be tiled, and every launch take a schedule and split.
set -eu
"$(dirname "$0")/agree.sh" "$@"
faults=$(
  grep -E 'warning:|is not tiled|written anywhere' "$3.remarks" || true
  grep -vE 'generated \((register streaming|shared-memory tile)\)' "$3.one" || true
  grep -v '; devices 0,1,2 ' "$3.three" || true
)
echo "$faults"
test -z "$faults"
test "$(grep -c '^maps: ' "$3.one")" -eq "$(grep -c '<<<' "$2")"
