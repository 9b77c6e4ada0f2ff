"""Boundary kernels. They write the cells around a step's inner box, and read only cells that they do not write."""

from text import Lines, block

from loops.kernel import Kernel, thread_id
from loops.program import Program
from loops.schemes import Step
from loops.values import constant


class Walls:
    def __init__(self, program: Program, step: Step, kind: str) -> None:
        self.program, self.grid, self.kind = program, program.grid, kind
        self.field, self.inner = step.newest, step.inner
        self.annotated = program.choose.chance("walls_annotated", 0.25)

    def launches(self) -> Lines:
        forms = {"kernel per axis": 3, "one thread, four walls": 3 * (self.grid.rank == 2), "thread per cell": 1.5}
        form = self.program.choose.pick("wall_threads", forms)
        if form == "kernel per axis":
            return [self._across(axis) for axis in self.grid.axes if self._layers(axis)]
        return [self._per_cell() if form == "thread per cell" else self._four_walls()]

    def _layers(self, axis: int) -> list[tuple[str, str]]:
        """The coordinate of each layer of both walls, and of the layer that it copies."""
        start, low, high = self.grid.start, self.inner.low[axis], self.inner.high[axis]

        def end(offset: int) -> str:
            return self.grid.end(axis, high + offset)

        layers = []
        for depth in range(low):
            source = {"mirror": start(low + depth), "periodic": end(-1 - depth)}.get(self.kind, start(low))
            layers.append((start(low - 1 - depth), source))
        for depth in range(self.field.extra[axis] - high):
            source = {"mirror": end(-1 - depth), "periodic": start(low + depth)}.get(self.kind, end(-1))
            layers.append((end(depth), source))
        return layers

    def _kernel(self, name: str) -> Kernel:
        kernel = Kernel(self.program, name, self.annotated)
        if self.kind != "constant":
            kernel.use(self.field, "irregular")
        kernel.use(self.field, "scatter", writes=True)
        return kernel

    def _set(self, point: list[str], source: list[str]) -> str:
        to, value = (f"{self.field.name}[{self.grid.index(self.field, p)}]" for p in (point, source))
        return f"{to} = {constant(self.field.element, 1) if self.kind == 'constant' else value};"

    def _both_walls(self, axis: int, point: list[str]) -> Lines:
        before, after = point[:axis], point[axis + 1 :]
        return [self._set([*before, to, *after], [*before, source, *after]) for to, source in self._layers(axis)]

    def _over_whole(self, kernel: Kernel, axes: list[int], body: Lines) -> str:
        grid, extra = self.grid, self.field.extra
        outside = " || ".join(f"{grid.names[a]} >= {grid.end(a, extra[a])}" for a in axes)
        head = kernel.ids({grid.names[a]: grid.start() for a in axes}) + [f"if ({outside}) return;"] * bool(axes)
        return kernel.define(head + body, [grid.length(a, extra[a]) for a in axes])

    def _across(self, axis: int) -> str:
        others = [a for a in self.grid.axes if a != axis]
        return self._over_whole(self._kernel(f"walls{axis}"), others, self._both_walls(axis, list(self.grid.names)))

    def _four_walls(self) -> str:
        grid, inner, body = self.grid, self.inner, [f"int i = (int)({thread_id(0)}) + {self.grid.first};"]
        for axis, other in ((0, 1), (1, 0)):
            inside = f"i >= {grid.start(inner.low[other])} && i < {grid.end(other, inner.high[other])}"
            body += block(f"if ({inside})", self._both_walls(axis, ["i", "i"]))
        return self._kernel("walls").define(body, [str(max(grid.sizes) + 1)])

    def _per_cell(self) -> str:
        grid, tests, sources = self.grid, [], []
        for axis, v in enumerate(grid.names):
            low, high = f"({grid.start(self.inner.low[axis])})", f"({grid.end(axis, self.inner.high[axis])})"
            below, above = {
                "mirror": (f"2 * {low} - 1 - {v}", f"2 * {high} - 1 - {v}"),
                "periodic": (f"{v} + {high} - {low}", f"{v} - {high} + {low}"),
            }.get(self.kind, (low, f"{high} - 1"))
            tests.append(f"{v} < {low} || {v} >= {high}")
            sources.append(f"{v} < {low} ? {below} : {v} >= {high} ? {above} : {v}")
        body = [f"if ({' || '.join(tests)}) {self._set(list(grid.names), sources)}"]
        return self._over_whole(self._kernel("walls"), list(grid.axes), body)


def walls(program: Program, step: Step) -> Lines:
    has_rim = step.inner != program.grid.whole(step.newest)
    kind = program.choose.pick("walls", {"": 6} | dict.fromkeys(["constant", "inward", "periodic", "mirror"], has_rim))
    return Walls(program, step, kind).launches() if kind else []
