#!/bin/sh
# Usage: agree.sh MAPSC SOURCE PROGRAM
# Fails unless the translated program prints what the plain one does, on one device and on three.
# Leaves the remarks in PROGRAM.remarks, and the logs in PROGRAM.one and PROGRAM.three.
set -eu
fail() {
  cat "$1"
  exit 1
}
"$1" --link --target=cpu --plain "$2" -o "$3.plain" -- --fmad=false
"$1" --link --target=cpu --explain "$2" -o "$3" -- --fmad=false 2>"$3.remarks" || fail "$3.remarks"
"$3.plain" >"$3.expected"
test -s "$3.expected"
export MAPS_LOG=1 MAPS_SCHEDULE=tiled
"$3" 2>"$3.one" | diff "$3.expected" - || fail "$3.one"
MAPS_DEVICES=0,1,2 MAPS_CPU_SEED=1 "$3" 2>"$3.three" | diff "$3.expected" - || fail "$3.three"
