#!/bin/sh
# Usage: same-output.sh PLAIN TRANSLATED
# Fails unless the translated program prints what the plain one does, on several machines and in several orders.
set -eu
"$1" >"$1.out"
test -s "$1.out"
for settings in \
  "MAPS_DEVICES=" \
  "MAPS_DEVICES=1" \
  "MAPS_DEVICES=0,1 MAPS_CPU_SEED=1" \
  "MAPS_DEVICES=1,0 MAPS_CPU_SEED=2 MAPS_CPU_DELAY=0" \
  "MAPS_DEVICES=0,0,0 MAPS_CPU_SEED=3" \
  "MAPS_DEVICES=0,1,2 MAPS_CPU_SEED=4 MAPS_CPU_DELAY=1" \
  "MAPS_DEVICES=4,3,3,2,1 MAPS_CPU_SEED=5 MAPS_CPU_PEER_ACCESS=0" \
  "MAPS_DEVICES=0,1,2,3 MAPS_CPU_SEED=6" \
  "MAPS_DEVICES=all MAPS_CPU_DEVICES=8 MAPS_CPU_SEED=7"; do
  echo "$settings"
  # shellcheck disable=SC2086 # Each word is one variable.
  env $settings "$2" >"$2.out"
  diff "$1.out" "$2.out"
done
