"""Builds a batch of cases into programs that compare mapsc's build with the plain one."""

import re
import subprocess
from dataclasses import dataclass, field
from pathlib import Path

from choices import CaseId
from families import generate

HERE = Path(__file__).resolve().parent
DIAGNOSTIC = re.compile(r"^(.+?):(\d+):\d+: (?:remark|warning): (.*)$", re.MULTILINE)
ERROR = re.compile(r"^(.*/case(?:s\.cu|\d+\.h)):(\d+):\d+: error:", re.MULTILINE)


class BuildError(Exception):
    pass


@dataclass
class Batch:
    """A folder with the programs `exact` and perhaps `contracted`, or the reason why its one case does not build."""

    folder: str
    cases: list[str]
    first_lines: list[int] = field(default_factory=list)
    remarks: list[list[str]] = field(default_factory=list)
    error: str = ""

    def case_at(self, file: str, line: int) -> int:
        if header := re.fullmatch(r"case(\d+)\.h", Path(file).name):
            return int(header[1])
        return sum(first <= line for first in self.first_lines[1:])


def write_sources(folder: Path, identities: list[CaseId]) -> list[int]:
    """Writes cases.cu and its headers. Returns the line at which each case starts."""
    folder.mkdir(parents=True, exist_ok=True)
    cases = [generate(identity, f"case{number}") for number, identity in enumerate(identities)]
    lines, first_lines = ['#include "harness.h"'], []
    for case in cases:
        first_lines.append(len(lines) + 2)
        lines += ["", *case.source]
        if case.header:
            (folder / f"{case.name}.h").write_text("\n".join([*case.header, ""]))
    lines += ["", f"const fuzz::Run BUILD::cases[] = {{{''.join(f'{case.name}::run, ' for case in cases)}nullptr}};"]
    (folder / "cases.cu").write_text("\n".join([*lines, ""]))
    return first_lines


@dataclass
class Builder:
    mapsc: Path
    target: str
    root: Path
    flags: list[str]

    def _mapsc(self, *arguments: str | Path, flags: tuple[str, ...] = ()) -> str:
        command = [self.mapsc, f"--target={self.target}", *arguments, "--", f"-I{HERE}", "-cudart=shared", *flags]
        done = subprocess.run([*command, *self.flags], text=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
        if done.returncode:
            # Remarks come first and would hide the error.
            start = re.search(r"^.*(error|Assertion|crashed)", done.stdout, re.MULTILINE)
            raise BuildError(done.stdout[start.start() if start else 0 :] or f"status {done.returncode}")
        return done.stdout

    def build_harness(self) -> None:
        self.root.mkdir(parents=True, exist_ok=True)
        self._mapsc("-c", "--plain", HERE / "harness.cu", "-o", self.root / "harness.o", flags=("-O2",))

    def build(self, name: str, identities: list[CaseId], contracted: bool) -> list[Batch]:
        """A batch that does not build is divided until the cases at fault stand alone."""
        batch = Batch(name, [str(identity) for identity in identities])
        batch.first_lines = write_sources(self.root / name, identities)
        try:
            self._compile(batch, contracted)
        except BuildError as error:
            if len(identities) > 1:
                blamed = {batch.case_at(file, int(line)) for file, line in ERROR.findall(str(error))}
                # Where no line is blamed, or every case is, halving still makes progress.
                if not 0 < len(blamed) < len(identities):
                    blamed = set(range(len(identities) // 2))
                parts: dict[str, list[CaseId]] = {}
                for number, identity in enumerate(identities):
                    parts.setdefault(name + "ab"[number in blamed], []).append(identity)
                return [batch for part, cases in parts.items() for batch in self.build(part, cases, contracted)]
            batch.error = str(error)[:2000]
        return [batch]

    def _compile(self, batch: Batch, contracted: bool) -> None:
        folder = self.root / batch.folder
        source, plain = folder / "cases.cu", folder / "plain.o"
        translated = ("-DBUILD=translated", "-Xlinker=-s")
        # Checking alone is quick, so dividing a batch costs little.
        explanation = self._mapsc("--explain", source, flags=translated)
        batch.remarks = [[] for _ in batch.cases]
        for file, line, text in DIAGNOSTIC.findall(explanation):
            batch.remarks[batch.case_at(file, int(line))].append(text)

        self._mapsc("-c", "--plain", source, "-o", plain, flags=("-DBUILD=plain", "--fmad=false"))
        link = ("--link", source, plain, self.root / "harness.o", "-o")
        self._mapsc(*link, folder / "exact", flags=(*translated, "--fmad=false"))
        (folder / "contracted").unlink(missing_ok=True)
        if contracted:
            self._mapsc(*link, folder / "contracted", flags=translated)
        plain.unlink()
