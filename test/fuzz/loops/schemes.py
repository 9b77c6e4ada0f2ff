"""The sweeps that make up a time step or a pipeline."""

import dataclasses
from dataclasses import dataclass

from text import Lines, block, commas

from loops.grid import Box, Buffer
from loops.program import Program
from loops.stencils import Stencil, automaton, pick_reach
from loops.sweep import Sweep
from loops.values import BYTE, INT, Value, blend, pick_element


@dataclass
class Traits:
    """What a scheme needs of its grid, and is therefore decided first."""

    radius: int
    obstacle: str
    """What should stand in the way of fusion."""
    staggered: bool
    shrinking: bool
    stages: int
    spare_is_scratch: bool


@dataclass
class Step:
    launches: Lines
    newest: Buffer
    inner: Box
    """The field that the step writes last, and the points at which it computes it."""
    levels: list[list[Buffer]] = dataclasses.field(default_factory=list)
    """Each field's time levels, oldest first."""
    copies_rim: bool = False


class Schemes:
    def __init__(self, program: Program, traits: Traits) -> None:
        self.program, self.traits, self.choose, self.grid = program, traits, program.choose, program.grid

    def _sweep(self, name: str, out: Buffer) -> Sweep:
        return Sweep(self.program, name, not self.choose.chance(f"{name}_unannotated", 0.1), out)

    def _levels(self, *names: str) -> list[Buffer]:
        element = pick_element(self.choose, f"{names[-2]}_type")
        return [self.program.field(name, element) for name in names]

    def _stencil(self, sweep: Sweep, source: Buffer, out: Buffer, share: float = 1) -> Stencil:
        stencil = Stencil(sweep, out.element)
        stencil.add_window(source, pick_reach(self.choose, sweep.name, self.grid.rank, self.traits.radius), share)
        self._obstruct(stencil, source)
        return stencil

    def _obstruct(self, stencil: Stencil, source: Buffer) -> None:
        sweep, point = stencil.sweep, stencil.sweep.point
        if self.traits.obstacle == "reversed read":
            axis = self.choose.numbers("reversed axis").randrange(self.grid.rank)
            stencil.add((0.1, sweep.read_anywhere(source, [*point[:axis], sweep.reversed(axis), *point[axis + 1 :]])))
        elif self.traits.obstacle == "transposed read":
            stencil.add((0.1, sweep.read_anywhere(source, ["y", "x", *point[2:]])))

    def _one_sweep(self, sweep: Sweep, body: Lines, levels: list[Buffer]) -> Step:
        has_rim = any(sweep.box.low + sweep.box.high)
        copies = self.choose.chance("rim_copied", 0.15 * has_rim)
        rim = [sweep.store(levels[-1], sweep.read(levels[-2]).text)] if copies else None
        return Step([sweep.finish(body, rim)], levels[-1], sweep.box, [levels], copies)

    def two_levels(self) -> Step:
        u, new = levels = self._levels("u", "un")
        sweep = self._sweep("relax", new)
        return self._one_sweep(sweep, self._stencil(sweep, u, new).store(new, not self.traits.spare_is_scratch), levels)

    def _wave(self, levels: list[Buffer], old: Buffer) -> Step:
        u, new = levels[-2:]
        sweep = self._sweep("wave", new)
        stencil = self._stencil(sweep, u, new, 0.6)
        stencil.add((1.3, sweep.read(u)), (-0.95, sweep.read(old)))
        return self._one_sweep(sweep, stencil.store(new, not self.traits.spare_is_scratch), levels)

    def three_levels(self) -> Step:
        levels = self._levels("old", "u", "un")
        return self._wave(levels, levels[0])

    def leapfrog(self) -> Step:
        levels = self._levels("u", "un")
        return self._wave(levels, levels[1])

    def automaton(self) -> Step:
        element = {"byte": BYTE, "int": INT}[self.choose.pick("state_type", {"byte": 2, "int": 1})]
        start = self.choose.pick("states", {"0 and 1": 7, "one stray": 1.5, "any": 1.5})
        if start != "any":
            element = dataclasses.replace(element, fill=f"{element.fill}Bit")
        u, new = levels = [self.program.field(name, element) for name in ("u", "un")]
        if start == "one stray":
            numbers = self.choose.numbers("stray")
            cell = self.grid.cell(u, [numbers.randrange(size) for size in self.grid.sizes])
            self.program.before.append(
                f"cudaMemset({numbers.choice(levels).name} + {cell}, {numbers.choice([2, 3, 255])}, 1);"
            )
        sweep = self._sweep("evolve", new)
        reach = pick_reach(self.choose, sweep.name, self.grid.rank, self.traits.radius)
        return self._one_sweep(sweep, automaton(sweep, u, new, reach), levels)

    def coupled_fields(self) -> Step:
        (u, un), (v, vn) = levels = [self._levels("u", "un"), self._levels("v", "vn")]
        first = self._sweep("react", un)
        stencil = self._stencil(first, u, un, 0.8)
        stencil.add((-0.3, first.read(v)))
        body = stencil.store(un, may_skip=True)
        if self.choose.chance("kernel_per_field", 0.5):
            launches, second = [first.finish(body)], self._sweep("follow", vn)
            stencil = self._stencil(second, v, vn, 0.8)
            stencil.add((0.3, second.read(un if self.choose.chance("reads_new_level", 0.5) else u)))
            return Step([*launches, second.finish(stencil.store(vn, may_skip=True))], vn, second.box, levels)
        stencil = Stencil(first, vn.element)
        stencil.add_window(v, pick_reach(self.choose, "follow", self.grid.rank, self.traits.radius), 0.8)
        stencil.add((0.3, first.read(u)))
        return Step([first.finish([*body, *stencil.lines, first.store(vn, stencil.sum())])], vn, first.box, levels)

    def fdtd(self) -> Step:
        """Fluxes follow the differences of a central field, which then follows theirs."""
        grid, element, radius = self.grid, pick_element(self.choose, "u_type"), max(self.traits.radius, 1)
        centre = self.program.field("u", element)
        fluxes = [
            self.program.field(f"f{name}", element, tuple(int(self.traits.staggered and a == axis) for a in range(3)))
            for axis, name in enumerate(grid.names)
        ]

        def differences(sweep: Sweep, field: Buffer, axis: int, shift: int) -> list[tuple[float, Value]]:
            steps = [
                (sign * 0.4 / d**3, shift + (d - 1 if sign > 0 else -d))
                for d in range(1, radius + 1)
                for sign in (1, -1)
            ]
            return [(w, sweep.read(field, [step * (a == axis) for a in grid.axes])) for w, step in steps]

        launches = []
        if not self.traits.staggered and grid.rank > 1 and self.choose.chance("fluxes_together", 0.4):
            sweep = self._sweep("flux", fluxes[0])
            values = [
                blend(element, (1, sweep.read(f)), *differences(sweep, centre, a, 0)) for a, f in enumerate(fluxes)
            ]
            launches.append(sweep.finish([sweep.store(f, value) for f, value in zip(fluxes, values, strict=True)]))
        else:
            for axis, flux in enumerate(fluxes):
                sweep = self._sweep(f"flux{axis}", flux)
                stencil = Stencil(sweep, element)
                stencil.add((1, sweep.read(flux)), *differences(sweep, centre, axis, 0))
                launches.append(sweep.finish(stencil.store(flux, may_skip=True)))
        sweep = self._sweep("gather", centre)
        stencil = Stencil(sweep, element)
        stencil.add((1, sweep.read(centre)), *(t for a, f in enumerate(fluxes) for t in differences(sweep, f, a, 1)))
        self._obstruct(stencil, fluxes[0])
        return Step([*launches, sweep.finish(stencil.store(centre, may_skip=True))], centre, sweep.box)

    def red_black(self) -> Step:
        self.grid.make_periods_even()
        u = self.program.field("u", pick_element(self.choose, "u_type"))
        sweep = self._sweep("colour", u)
        stencil = Stencil(sweep, u.element)
        stencil.add_window(u, [range(-1, 2)] * self.grid.rank, only_star=True)
        body, colour = stencil.store(u, may_skip=True), sweep.scalar("int", "odd", "odd")
        if self.choose.chance("stride_2", 0.4):
            launch = sweep.finish(body, every_other=colour)
        else:
            launch = sweep.finish(block(f"if ((({' + '.join(sweep.point)}) & 1) == {colour})", body))
        if self.choose.chance("colour_loop", 0.4):
            return Step(block("for (int odd = 0; odd < 2; ++odd)", [launch]), u, sweep.box)
        return Step([launch.replace("odd", value) for value in "01"], u, sweep.box)

    def pipeline(self) -> Step:
        """In a loop, its last output is the next level of its input."""
        program, choose, traits = self.program, self.choose, self.traits
        fields = [program.field("u", pick_element(choose, "u_type"))]
        in_block = not program.looped or not choose.chance("no_fuse_block", 0.25)
        scratch = choose.pick("scratch", {"": 3, "all": 4 * in_block, "some": 2 * in_block})
        launches, scratched = [], []
        for number in range(traits.stages):
            name, last, source = f"stage{number}", number == traits.stages - 1, fields[-1]
            radius = min(traits.radius, choose.pick(f"{name}_radius", {1: 4, 0: 1.5, 2: 2, 3: 1}))
            reach, extra = pick_reach(choose, name, self.grid.rank, radius), source.extra
            if traits.shrinking:
                reach = [range(len(span)) for span in reach]
                extra = (*(more - span[-1] for more, span in zip(extra, reach, strict=False)), 0, 0)[:3]
            if last and program.looped:
                outs = [program.like("un", fields[0])]
            else:
                outs = [program.field(f"s{number}", pick_element(choose, f"{name}_type"), extra)]
            is_scratch = not last and (scratch == "all" or (scratch == "some" and number % 2 == 0))

            sweep = self._sweep(name, outs[0])
            stencil = Stencil(sweep, outs[0].element)
            stencil.add_window(source, reach)
            if number == 0:
                self._obstruct(stencil, source)
            elif choose.chance(f"{name}_reads_earlier", 0.4):
                stencil.add((-0.3, sweep.read(choose.numbers(f"{name} earlier").choice(fields[:-1]))))
            body = stencil.store(outs[0], may_skip=not is_scratch)
            if choose.chance(f"{name}_two_outputs", 0.2):
                outs.insert(0, program.field(f"side{number}", pick_element(choose, f"{name}_side_type"), extra))
                body.append(sweep.store(outs[0], blend(outs[0].element, (0.7, sweep.read(source)))))
            launches.append(sweep.finish(body))
            fields += outs
            for out in outs if is_scratch else []:
                scratched.append(f"${out.name}")
                if program.steps:
                    program.discard(out.name, out, sweep.box)

        if in_block:
            launches = block(f"[[maps::fuse{f', maps::scratch({commas(scratched)})' * bool(scratched)}]]", launches)
        return Step(launches, fields[-1], sweep.box, [[fields[0], fields[-1]]] * program.looped)
