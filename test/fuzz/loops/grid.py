"""The grid that all kernels of a case share: its sizes, its edges, and how its arrays lie in memory."""

import math
from dataclasses import dataclass

from choices import Choices
from elements import Element
from text import Lines, commas, group, plus

PERIODIC = ("wrap by %", "wrap by ternary")
EDGES = {"fixed": 9, "clamp": 2, "ternary clamp": 1, "mirror": 1.2, "wrap by %": 1.5, "wrap by ternary": 1}
EDGES |= {"zero": 0.7, "own value": 0.7, "one-sided": 0.7, "clamp below": 0.5}


@dataclass(frozen=True)
class Buffer:
    name: str
    element: Element
    count: int
    origin: int = 0
    """How many elements lie before the pointer that kernels get."""
    extra: tuple[int, ...] = (0, 0, 0)
    """By how much a field's extents exceed the grid's."""


@dataclass
class Box:
    """On each axis, the points from `Grid.start(axis, low)` up to `Grid.end(axis, high)`."""

    low: list[int]
    high: list[int]


class Grid:
    """Axes are numbers, fastest first. With ghost cells, `nx` counts the others only."""

    def __init__(self, choose: Choices, radius: int, uneven: bool, shrinkage: int, square: bool) -> None:
        """Fields of `uneven` extents have fixed edges. The smallest is `shrinkage` points shorter than the grid."""
        self.rank = choose.pick("rank", {2: 6.5, 1: 1.5 * (not square), 3: 2})
        self.axes, self.names = range(self.rank), "xyz"[: self.rank]
        ghosts = choose.pick("ghosts", {"": 8} | dict.fromkeys(["shifted ids", "shifted pointers"], not uneven))
        self.ghosts = max(radius, 1) if ghosts else 0
        self.first = -self.ghosts if ghosts == "shifted pointers" else 0

        self.edges = ["fixed"] * self.rank
        if not (uneven or ghosts):
            self.edges = [choose.pick("edge", EDGES)] * self.rank
            if self.rank > 1 and choose.chance("mixed_edges", 0.25):
                self.edges[1:] = [choose.pick(f"edge_{name}", EDGES) for name in self.names[1:]]

        self._choose_sizes(choose, 3 * max(radius, 1) + 1 + shrinkage, square)
        self.pitch = 0
        if self.rank > 1 and choose.chance("pitch", 0.2):
            row = self.sizes[0] + 1
            self.pitch = choose.numbers("padding").choice([row + -row % 32, row + 2])
        self.constant_extents = choose.chance("constexpr_extents", 0.12)
        self.extents = {f"n{name}": size - 2 * self.ghosts for name, size in zip(self.names, self.sizes, strict=True)}
        self.extents |= {"pitch": self.pitch} if self.pitch else {}

    def _choose_sizes(self, choose: Choices, least: int, square: bool) -> None:
        kind = choose.pick("size", {"medium": 5.5, "large": 2.5, "round": 1, "tiny": 0.6, "thin": 0.4})
        medium = {1: [(300, 5000)], 2: [(20, 160), (10, 70)], 3: [(20, 44), (8, 18), (8, 16)]}
        large = {1: [(5000, 20000)], 2: [(160, 300), (50, 150)], 3: [(40, 80), (14, 30), (12, 30)]}
        numbers = choose.numbers("sizes")
        thin = numbers.randrange(self.rank)
        self.sizes = []
        for axis, limits in enumerate((large if kind == "large" else medium)[self.rank]):
            size = numbers.randint(*limits)
            if kind == "tiny" or (kind == "thin" and axis == thin):
                size = least + size % 4
            elif kind == "round":
                size += -size % (32 if axis == 0 else 8)
            self.sizes.append(max(size, least))
        if square:
            self.sizes[:2] = [self.sizes[1]] * 2

    def make_periods_even(self) -> None:
        """Across an odd period, two cells of one colour would be neighbours."""
        for axis in self.axes:
            if self.edges[axis] in PERIODIC and self.sizes[axis] % 2:
                self.sizes[axis] += 1
                self.extents[f"n{self.names[axis]}"] += 1

    def declarations(self) -> Lines:
        values = commas(f"{name} = {value}" for name, value in self.extents.items())
        return [f"{'constexpr ' * self.constant_extents}int {values};"]

    def start(self, offset: int = 0) -> str:
        return str(self.first + offset)

    def end(self, axis: int, offset: int = 0) -> str:
        return plus(f"n{self.names[axis]}", str(self.first + 2 * self.ghosts + offset))

    def length(self, axis: int, offset: int = 0) -> str:
        return self.end(axis, offset - self.first)

    def whole(self, field: Buffer) -> Box:
        return Box([0] * self.rank, list(field.extra[: self.rank]))

    def strides(self, extra: tuple[int, ...]) -> list[int]:
        """In elements. The last is the size of the whole field."""
        lengths = [size + more for size, more in zip(self.sizes, extra, strict=False)]
        lengths[0] = self.pitch or lengths[0]
        return [math.prod(lengths[:axis]) for axis in range(self.rank + 1)]

    def field(self, name: str, element: Element, extra: tuple[int, ...] = (0, 0, 0)) -> Buffer:
        *strides, count = self.strides(extra)
        return Buffer(name, element, count, -self.first * sum(strides), extra)

    def cell(self, field: Buffer, point: list[int]) -> int:
        """The index of a point that is counted from the field's corner."""
        return sum(p * stride for p, stride in zip(point, self.strides(field.extra), strict=False)) - field.origin

    def _row(self, field: Buffer, axis: int) -> str:
        return "pitch" if self.pitch and axis == 0 else group(self.length(axis, field.extra[axis]))

    def index(self, field: Buffer, coordinates: list[str]) -> str:
        index = coordinates[-1]
        for axis in reversed(self.axes[:-1]):
            index = f"{group(index)} * {self._row(field, axis)} + {group(coordinates[axis])}"
        return index

    def moved(self, field: Buffer, index: str, offsets: list[int]) -> str:
        for axis, offset in enumerate(offsets):
            factors = [str(abs(offset))] * (abs(offset) > 1) + [self._row(field, a) for a in range(axis)]
            if offset:
                index += f" {'+' if offset > 0 else '-'} {' * '.join(factors) or 1}"
        return index
