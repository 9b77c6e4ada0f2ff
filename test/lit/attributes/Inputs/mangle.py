"""Damages attribute text at random, and requires of mapsc a located error or a translation, and never a crash.

Usage: mangle.py COUNT SCRATCH_FILE COMMAND...
"""

import random
import re
import subprocess
import sys
from pathlib import Path

SOURCES = [
    ("__global__ void k(@ const float *in, int r) { }", "[[maps::window(r + 1, 2)]]"),
    (
        "template <int R> __global__ void k(@ float *p) { }\ntemplate __global__ void k<1>(float *);",
        "[[maps::shape(R)]]",
    ),
    ("struct S { @ float *p; int r; };\n__global__ void k(S s) { }", "[[using maps: window(r), injective]]"),
    ("@ __global__ void k(float *p, int w) { }", "[[maps::shape(w, (w))]]"),
    ("void f(int n) { @ while (n--) { } }", "[[maps::iterate]]"),
]
NOISE = [*"()[]{}<>,;:.#\"'\\", "::", "...", "[[", "]]", " using ", " maps "]


def mangle(text: str, rng: random.Random) -> str:
    at = rng.randrange(1, len(text))
    return rng.choice(
        [
            text[:at],
            text[:at] + "]]",
            text[:at] + text[at + 1 :],
            text[:at] + rng.choice(NOISE) + text[at:],
            text[:at] + rng.choice(NOISE) + text[at + 1 :],
        ]
    )


def main() -> None:
    count, path, command = int(sys.argv[1]), Path(sys.argv[2]), sys.argv[3:]
    rng = random.Random(1)
    for _ in range(count):
        frame, attribute = rng.choice(SOURCES)
        source = frame.replace("@", mangle(attribute, rng))
        if re.search(r"\[\[(using maps: ?)?\]\]", source):
            continue  # no attribute is left
        path.write_text(f"#define __global__ __attribute__((global))\n{source}\n")
        result = subprocess.run([*command, path], capture_output=True, text=True, timeout=60, check=False)
        rejected = result.returncode == 1 and re.search(r":\d+:\d+: error: ", result.stderr)
        # Some damage leaves a valid attribute, or one unlike any of ours. Neither may pass in silence.
        accepted = result.returncode == 0 and re.search(r":\d+:\d+: (remark|warning): ", result.stderr)
        if "PLEASE submit" in result.stderr or not (rejected or accepted):
            sys.exit(f"{source}\nexit status {result.returncode}\n{result.stderr}")


main()
