"""One time loop or pipeline, and the host code that runs it."""

from collections.abc import Callable
from string import Template

from choices import CaseId, Choices
from sample import Sample
from text import Lines, block, commas

from loops import obstacles, probes
from loops.grid import Grid
from loops.program import Program
from loops.rotation import COPIES, RENAMINGS, Rotation
from loops.schemes import Schemes, Step, Traits
from loops.walls import walls

SCHEMES: dict[str, tuple[float, Callable[[Schemes], Step]]] = {
    "two levels": (5, Schemes.two_levels),
    "three levels": (1.5, Schemes.three_levels),
    "leapfrog": (1, Schemes.leapfrog),
    "automaton": (2, Schemes.automaton),
    "coupled fields": (1.3, Schemes.coupled_fields),
    "fdtd": (2, Schemes.fdtd),
    "red-black": (1.3, Schemes.red_black),
    "pipeline": (3.5, Schemes.pipeline),
    "pipeline in a loop": (1.2, Schemes.pipeline),
}
STEPS = {12: 2, 0: 0.3, 1: 0.3, 2: 0.5, 3: 0.7, 4: 0.7, 5: 1, 7: 1.5, 9: 1.5, 16: 1.5, 19: 1.5, 26: 1, 33: 0.6, 40: 0.5}
ALWAYS_VARIED = frozenset(["scheme", "rotation", "rule", "size", "steps", "stages", "scratch", "guard_bytes"])


def pick_traits(choose: Choices, scheme: str) -> Traits:
    is_pipeline = scheme.startswith("pipeline")
    radii = {1: 6, 0: 0.3, 2: 2.5 + 3 * is_pipeline, 3: 1 + is_pipeline}
    staggered = choose.chance("staggered", 0.4 * (scheme == "fdtd"))
    far_reads = 0.6 * (scheme not in ("automaton", "red-black") and not staggered)
    kinds = {"": 22, "restriction": 0.6, "overlap": 0.6, "reversed read": far_reads, "transposed read": far_reads}
    return Traits(
        radius=1 if scheme == "red-black" else choose.pick("radius", radii),
        obstacle=choose.pick("obstacle", kinds),
        staggered=staggered,
        shrinking=choose.chance("shrinking", 0.25 * (scheme == "pipeline")),
        stages=choose.pick("stages", {2: 4, 3: 4, 4: 1.5, 5: 1}) if is_pipeline else 0,
        spare_is_scratch=choose.chance("spare_scratch", 0.15 * (scheme in ("two levels", "three levels", "automaton"))),
    )


class LoopCase(Sample):
    def __init__(self, identity: CaseId, name: str) -> None:
        super().__init__(identity, name)
        choose = self._choose
        # With so many decisions, few cases would otherwise show one or two idioms alone.
        choose.restrain(choose.numbers("restraint").choice([0, 0, 0.4, 0.75]), ALWAYS_VARIED)
        scheme = choose.pick("scheme", {name: weight for name, (weight, _) in SCHEMES.items()})
        self._traits = traits = pick_traits(choose, scheme)
        shrinkage = 2 * traits.radius * traits.stages * traits.shrinking
        uneven = traits.staggered or traits.shrinking
        grid = Grid(choose, traits.radius, uneven, shrinkage, square=traits.obstacle == "transposed read")

        style, steps = "", None
        if scheme not in ("pipeline", "fdtd", "red-black"):
            style = choose.pick("rotation", RENAMINGS | ({} if scheme == "leapfrog" else COPIES))
        if scheme != "pipeline":
            steps = choose.pick("steps", STEPS)
            if style == "unrolled":
                steps += -steps % (3 if scheme == "three levels" else 2)
        self._program = program = Program(choose, grid, steps)
        step = SCHEMES[scheme][1](Schemes(program, traits))
        statement = self._loop(step, style) if program.looped else self._block(step)

        stream = ["cudaStream_t stream = arena.stream();"] * program.streamed
        host = ["arena.requireFinite();", *program.allocations(), *program.before, *stream, *statement, *program.after]
        definitions = grid.declarations() + program.definitions + block("void run(fuzz::Arena &arena)", host)
        self.source = [self._title(), *self._in_namespace(definitions)]

    def _obstacle(self, step: Step) -> Lines:
        launches = {"restriction": obstacles.restriction, "overlap": obstacles.overlap}.get(self._traits.obstacle)
        return launches(self._program, step.newest) if launches else []

    def _spell(self, lines: Lines, t: str, pointers: dict[str, str]) -> Lines:
        names = {buffer.name: buffer.name for buffer in self._program.buffers} | pointers
        return [Template(line).substitute(names, t=t) for line in lines]

    def _through_helper(self, launches: Lines) -> Lines:
        program = self._program
        helper = self._choose.pick("helper", {"": 7, "function": 2, "lambda": 1})
        if not helper:
            return launches
        parameters = [f"{buffer.element.type} *{buffer.name}" for buffer in program.buffers] + ["int t"]
        arguments = [f"${buffer.name}" for buffer in program.buffers] + ["$t"]
        if program.streamed:
            parameters, arguments = [*parameters, "cudaStream_t stream"], [*arguments, "stream"]
        body = self._spell(launches, "t", {})
        if helper == "function":
            program.definitions += block(f"void advance({commas(parameters)})", body)
        else:
            program.before += [*block(f"auto advance = []({commas(parameters)})", body)[:-1], "};"]
        return [f"advance({commas(arguments)});"]

    def _block(self, step: Step) -> Lines:
        head, *launches, tail = step.launches
        inside = self._through_helper([line.strip() for line in launches] + self._obstacle(step))
        return self._spell([head, *(f"  {line}" for line in inside), tail], "0", {})

    def _loop(self, step: Step, style: str) -> Lines:
        program, scratch = self._program, self._traits.spare_is_scratch
        # What a loop writes to a scratch buffer must be known here, so it has no walls and does not break.
        launches = step.launches + ([] if scratch else walls(program, step))
        launches += probes.source(program, step) + probes.receivers(program, step) + self._obstacle(step)
        rotation = Rotation(program, step.levels, style)
        lines = self._through_helper(launches) + probes.inspection(program, step, may_break=not scratch)
        lines += rotation.statements()

        body, stride = [], rotation.steps_an_iteration
        for phase in range(stride):
            t = f"(t + {phase})" if phase else "t"
            body += self._spell(lines, t, rotation.pointers(t, phase))

        attributes = "maps::iterate"
        if scratch:
            spare = rotation.pointers(str(program.steps), 0)[step.newest.name]
            attributes += f", maps::scratch({spare})"
            if program.steps >= (1 if style in COPIES else rotation.depth):
                program.discard(spare, step.newest, program.grid.whole(step.newest) if step.copies_rim else step.inner)
        advance = "++t" if stride == 1 else f"t += {stride}"
        if self._choose.chance("while", 0.2):
            return ["int t = 0;", *block(f"[[{attributes}]] while (t < {program.steps})", [*body, f"{advance};"])]
        return block(f"[[{attributes}]] for (int t = 0; t < {program.steps}; {advance})", body)
