"""Runs a batch's programs on several machine shapes, and judges each case."""

import itertools
import os
import random
import re
import subprocess
from dataclasses import dataclass, field
from pathlib import Path

from choices import CaseId
from programs import Batch

LOG_LINE = re.compile(r"^maps: (.+?):(\d+): (?!loop:)(.*)$", re.MULTILINE)
TILED = re.compile(r"generated \((?!untiled|point by point|the source)")
FUSED = re.compile(r"generated \((?!not fused)[^)]*(?<!not )\bfused")
DEVICE_COUNTS = [2, 3, 4, 5, 8]
SECONDS_FOR_A_PROGRAM = 600


def goal(case: CaseId) -> str:
    return "fused" if case.is_loop else "tiled"


@dataclass
class Result:
    case: str
    remarks: list[str]
    failures: list[str] = field(default_factory=list)
    log: str = ""
    """What MAPS_LOG said of it on one device, a line for each launch site."""
    split: bool = False

    @property
    def optimised(self) -> bool:
        """Whether a window kernel was tiled, or any launch of a loop or a pipeline fused."""
        return bool((FUSED if CaseId.parse(self.case).is_loop else TILED).search(self.log))


@dataclass
class Output:
    """What one run of a program said of one case."""

    hash: str = ""
    verdict: str = ""
    log: str = ""


def run_program(program: Path, batch: Batch, settings: dict[str, str]) -> list[Output]:
    """A case that ends the program has no hash, and the program starts again after it."""
    environment = {name: value for name, value in os.environ.items() if name not in ("MAPS_DEVICES", "MAPS_SCHEDULE")}
    outputs, first = [Output() for _ in batch.cases], 0
    while first < len(outputs):
        done = subprocess.run(
            ["timeout", str(SECONDS_FOR_A_PROGRAM), program, str(first)],
            env=environment | settings | {"MAPS_LOG": "1"},
            text=True,
            capture_output=True,
        )
        for line in done.stdout.splitlines():
            _, outputs[first].hash, outputs[first].verdict = line.split(" ", 2)
            first += 1
        for file, number, text in LOG_LINE.findall(done.stderr):
            outputs[batch.case_at(file, int(number))].log += f"{text}\n"
        if done.returncode:
            complaints = [line for line in done.stderr.splitlines() if not re.match(r"maps: \S+:\d+: ", line)]
            at_fault = outputs[min(first, len(outputs) - 1)]
            at_fault.hash, at_fault.verdict = "", f"status {done.returncode}: {' '.join(complaints)[:500]}"
            first += 1
    return outputs


def machine_shapes(batch: Batch, target: str, every_count: bool) -> list[dict[str, str]]:
    """One device comes first. Small grids take the tiled schedules only when told to."""
    tiled, by_size = {"MAPS_SCHEDULE": "tiled"}, {"MAPS_SCHEDULE": "auto"}
    counts = random.Random(batch.cases[0]).sample(DEVICE_COUNTS, 2)
    schedules = [tiled, by_size]
    splits = itertools.product(DEVICE_COUNTS, schedules) if every_count else zip(counts, schedules, strict=True)
    shapes = schedules.copy() if any(CaseId.parse(case).is_loop for case in batch.cases) else [tiled]
    for count, schedule in splits:
        # Only the CPU executor is sure to have several devices.
        shapes.append(schedule | {"MAPS_DEVICES": ",".join(str(n * (target == "cpu")) for n in range(count))})
    return shapes


def judge(root: Path, batch: Batch, target: str, every_count: bool) -> list[Result]:
    if batch.error:
        return [Result(batch.cases[0], [], [f"it does not build: {batch.error}"])]
    results = [Result(case, remarks) for case, remarks in zip(batch.cases, batch.remarks, strict=True)]
    exact, contracted = root / batch.folder / "exact", root / batch.folder / "contracted"
    first_hashes: dict[str, str] = {}
    shapes = machine_shapes(batch, target, every_count)
    for settings in shapes:
        shape = " ".join(f"{name}={value}" for name, value in settings.items())
        for result, output in zip(results, run_program(exact, batch, settings), strict=True):
            if output.verdict != "same":
                result.failures.append(f"{shape}: {output.verdict}")
            if settings == shapes[0]:
                result.log = output.log
            result.split |= "; devices " in output.log
        if not contracted.exists():
            continue
        # With contraction the plain build may differ, but mapsc's must not differ from itself.
        for result, output in zip(results, run_program(contracted, batch, settings), strict=True):
            if not output.hash:
                result.failures.append(f"{shape}, contracted: {output.verdict}")
            elif output.hash != first_hashes.setdefault(result.case, output.hash):
                result.failures.append(f"{shape}, contracted: the bits differ from those on one device")
    return results
