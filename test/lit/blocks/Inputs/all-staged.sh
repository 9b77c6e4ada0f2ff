#!/bin/sh
# Usage: all-staged.sh MAPSC SOURCE PROGRAM
# As agree.sh; and there must be no warning, and every launch must be staged, and split.
set -eu
"$(dirname "$0")/../../kernels/Inputs/agree.sh" "$@"
faults=$(
  grep 'warning:' "$3.remarks" || true
  grep -vE 'generated \((staged sweep|transposed)' "$3.one" || true
  grep -v '; devices 0,1,2 ' "$3.three" || true
)
echo "$faults"
test -z "$faults"
test "$(grep -c '^maps: ' "$3.one")" -eq "$(grep -c '<<<' "$2")"
