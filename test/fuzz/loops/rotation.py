"""The ways in which a loop makes each time level the one before."""

import itertools

from text import Lines, commas

from loops.grid import Buffer
from loops.kernel import Kernel, thread_id
from loops.program import Program, corner
from loops.sweep import Sweep

RENAMINGS = {"std::swap": 4, "temporary": 2, "parity": 1.5, "array of pointers": 1.5, "unrolled": 1.2}
COPIES = {"copy kernel": 1, "flat copy kernel": 0.8, "cudaMemcpy": 0.8, "cudaMemcpyAsync": 0.6}


class Rotation:
    def __init__(self, program: Program, levels: list[list[Buffer]], style: str) -> None:
        self.program, self.levels, self.style = program, levels, style
        self.depth = len(levels[0]) if levels else 1
        self.steps_an_iteration = self.depth if style == "unrolled" else 1
        if style == "array of pointers":
            for group in levels:
                names = commas(level.name for level in group)
                program.before.append(f"{group[0].element.type} *{group[0].name}Levels[] = {{{names}}};")

    def pointers(self, t: str, phase: int) -> dict[str, str]:
        """Where each level is at step `t`, which is `phase` steps into an iteration."""
        pointers, depth = {}, self.depth
        for group in self.levels:
            for age, level in enumerate(group):
                names = [group[(age + turn) % depth].name for turn in range(depth)]
                tests = "".join(f"{t} % {depth} == {turn} ? {name} : " for turn, name in enumerate(names[:-1]))
                pointers[level.name] = {
                    "parity": f"({tests}{names[-1]})",
                    "array of pointers": f"{group[0].name}Levels[({t} + {age}) % {depth}]",
                    "unrolled": names[phase % depth],
                }.get(self.style, level.name)
        return pointers

    def statements(self) -> Lines:
        """What ends a step."""
        lines = []
        for group in self.levels:
            pairs = list(itertools.pairwise(group))
            if self.style == "std::swap":
                lines += [f"std::swap({older.name}, {newer.name});" for older, newer in pairs]
            elif self.style == "temporary":
                lines.append(f"auto *{group[0].name}Spare = {group[0].name};")
                lines += [f"{older.name} = {newer.name};" for older, newer in pairs]
                lines.append(f"{group[-1].name} = {group[0].name}Spare;")
            elif self.style in COPIES:
                lines += [self._copy(older, newer) for older, newer in pairs]
        return lines

    def _copy(self, to: Buffer, source: Buffer) -> str:
        program, name = self.program, f"copyTo{to.name.title()}"
        if self.style.startswith("cudaMemcpy"):
            size = to.count * to.element.size
            return program.copy(corner(to), corner(source), size, "DeviceToDevice", self.style.endswith("Async"))
        annotated = not program.choose.chance("copy_unannotated", 0.4)
        if self.style == "copy kernel":
            sweep = Sweep(program, name, annotated, to)
            return sweep.finish([sweep.store(to, sweep.read(source).text)])
        kernel = Kernel(program, name, annotated)
        kernel.arguments |= {field.name: corner(field) for field in (to, source)}
        copy = f"{kernel.use(to, 'injective', writes=True)}[id] = {kernel.use(source, 'window(0)')}[id];"
        count = kernel.scalar("int", "count", str(to.count))
        return kernel.define([f"int id = {thread_id(0)};", f"if (id < {count}) {copy}"], [str(to.count)])
