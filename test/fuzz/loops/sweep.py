"""A kernel with a point for each cell. Its guard leaves out the points whose taps would cross a fixed edge."""

from collections.abc import Sequence

from edges import EXPRESSIONS, MIRROR
from text import Lines, block, group, minus, plus

from loops.grid import Box, Buffer
from loops.kernel import Kernel, product, thread_id
from loops.program import Program
from loops.values import Value, constant

# What becomes of the coordinate {v} on an axis of extent {n}. {back} is as far away on the other side.
COORDINATES = EXPRESSIONS | {
    "wrap by ternary": "({v} < 0 ? {v} + {n} : {v} >= {n} ? {v} - {n} : {v})",
    "one-sided": "({v} < 0 || {v} >= {n} ? {back} : {v})",
    "clamp below": "max({v}, 0)",
}
COUNTERS = "ijk"
PARITIES = {"({} & 1)": 2, "({} + 2) % 2": 2, "({} % 2 ? 1 : 0)": 1, "1 - (({} + 1) & 1)": 1}


class Sweep(Kernel):
    def __init__(self, program: Program, name: str, annotated: bool, out: Buffer) -> None:
        super().__init__(program, name, annotated)
        grid, self._out, self.extra = self.grid, out, out.extra
        self.box = Box([grid.ghosts] * grid.rank, [out.extra[axis] - grid.ghosts for axis in grid.axes])
        self.point = list(grid.names)
        self._locals = {"c": grid.index(out, self.point)}
        self._reach: dict[Buffer, int] = {}

    def _centre(self, field: Buffer) -> str:
        return "c" if field.extra == self.extra else self.grid.index(field, self.point)

    def _stay_inside(self, field: Buffer, axis: int, offsets: range) -> None:
        edge, box = self.grid.edges[axis], self.box
        box.low[axis] = max(box.low[axis], -offsets[0] * (edge == "fixed"))
        reach = max(offsets[-1], 0) * (edge in ("fixed", "clamp below"))
        box.high[axis] = min(box.high[axis], field.extra[axis] - reach)

    def _coordinate(self, axis: int, offset: int | range) -> str:
        name, edge = self.point[axis], self.grid.edges[axis]
        step = COUNTERS[axis] if isinstance(offset, range) else str(offset)
        if offset == 0 or edge not in COORDINATES:
            return plus(name, step)
        if edge == "mirror" and MIRROR not in self.program.definitions:
            self.program.definitions.append(MIRROR)
        text = COORDINATES[edge].format(v=plus(name, step), n=self.grid.end(axis), back=f"{name} - ({step})")
        if isinstance(offset, range):
            return text
        local = f"{name}{'m' if offset < 0 else 'p'}{abs(offset)}"
        self._locals[local] = text
        return local

    def read(self, field: Buffer, offsets: Sequence[int | range] = ()) -> Value:
        """A range stands for the counter of a loop over it."""
        grid, name, tests = self.grid, self.use(field), []
        offsets = offsets or [0] * grid.rank
        for axis, offset in enumerate(offsets):
            span = offset if isinstance(offset, range) else range(offset, offset + 1)
            self._stay_inside(field, axis, span)
            self._reach[field] = max(self._reach.get(field, 0), -span[0], span[-1])
            if grid.edges[axis] in ("zero", "own value"):
                moved = self._coordinate(axis, offset)
                tests += [f"{moved} >= 0"] * (span[0] < 0) + [f"{moved} < {grid.end(axis)}"] * (span[-1] > 0)

        steps = [
            o
            for o, edge in zip(offsets, grid.edges, strict=True)
            if isinstance(o, int) and (o == 0 or edge not in COORDINATES)
        ]
        if len(steps) == grid.rank and not self.program.choose.chance("full_indices", 0.4):
            index = grid.moved(field, self._centre(field), steps)
        else:
            index = grid.index(field, [self._coordinate(axis, offset) for axis, offset in enumerate(offsets)])
        if not tests:
            return Value(field.element, f"{name}[{index}]")
        outside = f"{name}[{self._centre(field)}]" if "own value" in grid.edges else constant(field.element, 0)
        return Value(field.element, f"({' && '.join(tests)} ? {name}[{index}] : {outside})")

    def read_anywhere(self, field: Buffer, coordinates: list[str]) -> Value:
        return Value(field.element, f"{self.use(field, 'irregular')}[{self.grid.index(field, coordinates)}]")

    def store(self, field: Buffer, value: str) -> str:
        return f"{self.use(field, 'injective', writes=True)}[{self._centre(field)}] = {value};"

    def _claim_windows(self) -> None:
        bare = self.program.choose.chance("bare_window", 0.3)
        for field, reach in self._reach.items():
            if "irregular" not in self.claims[field] and (reach or field not in self.written):
                self.claims[field].insert(0, "window" if bare else f"window({reach})")

    def _outside(self, box: Box, launched: Box) -> list[str]:
        below = [
            f"{self.point[a]} < {self.grid.start(box.low[a])}" for a in self.grid.axes if box.low[a] > launched.low[a]
        ]
        return below + [f"{self.point[a]} >= {self.grid.end(a, box.high[a])}" for a in self.grid.axes]

    def finish(self, body: Lines, rim: Lines | None = None, every_other: str = "") -> str:
        """Points outside the box run `rim`. With `every_other`, threads take only the points of that colour."""
        grid, choose, whole = self.grid, self.program.choose, self.grid.whole(self._out)
        self._claim_windows()
        covered = whole if rim else self.box
        shifted = grid.ghosts or choose.chance("shifted_ids", 0.2)
        launched = covered if shifted else whole
        starts = {name: grid.start(low) for name, low in zip(self.point, launched.low, strict=True)}
        counts = [grid.length(a, launched.high[a] - launched.low[a]) for a in grid.axes]

        centre, *others = [f"int {name} = {text};" for name, text in self._locals.items()]
        lines = others + body
        if rim:
            lines = block(f"if ({' || '.join(self._outside(self.box, launched))})", rim) + block("else", lines)
        lines = [centre, *lines]

        ids = choose.pick("ids", {"plain": 12, "flat": 1, "loop over the slowest axis": 0.3 + 2 * (grid.rank == 3)})
        outside = self._outside(covered, launched)
        if choose.chance("guard_by_if", 0.35) or ids == "loop over the slowest axis":
            opposite = {"<": ">=", ">=": "<"}
            inside = [" ".join(opposite.get(word, word) for word in test.split()) for test in outside]
            lines = block(f"if ({' && '.join(inside)})", lines)
        else:
            lines = [f"if ({' || '.join(outside)}) return;", *lines]

        if every_other:
            parity = " + ".join([*self.point[1:], every_other])
            head = self.ids({"pair": "0"} | dict(list(starts.items())[1:]))
            odd = choose.pick("parity", PARITIES).format(f"({parity})")
            head.append(f"int x = {plus(f'2 * pair + {odd}', starts['x'])};")
            counts[0] = f"({counts[0]} + 1) / 2"
        elif ids == "flat" and grid.rank > 1:
            head = [f"int id = {thread_id(0)};"]
            for axis, (name, start) in enumerate(starts.items()):
                value = " / ".join(["id", *map(group, counts[:axis])])
                value += f" % {group(counts[axis])}" * (axis < grid.rank - 1)
                head.append(f"int {name} = {plus(value, start)};")
            counts = [product(counts)]
        elif ids == "loop over the slowest axis" and grid.rank > 1:
            name, start = starts.popitem()
            head, end = self.ids(starts), plus(counts.pop(), start)
            lines = block(f"for (int {name} = {start}; {name} < {end}; ++{name})", lines)
        else:
            head = self.ids(starts)
        return self.define(head + lines, counts)

    def from_corner(self, axis: int) -> str:
        """The point's coordinate, counted from the first cell in memory."""
        return plus(self.point[axis], str(-self.grid.first))

    def reversed(self, axis: int) -> str:
        return minus(self.grid.end(axis, self.grid.first - 1), self.point[axis])
