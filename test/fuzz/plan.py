"""The decisions that several parts of a case depend on. Their constraints keep it in bounds and free of races."""

from dataclasses import dataclass

from choices import Choices
from elements import ELEMENTS


@dataclass
class Axis:
    name: str
    before: int
    after: int
    """How far the taps reach on each side."""
    low: int = 0
    high: int = 0
    """How many points are left out on each side."""
    size: int = 0
    block: int = 1


class Plan:
    def __init__(self, choose: Choices) -> None:
        self.choose = choose
        self.rank = choose.pick("rank", {2: 6, 1: 1.5, 3: 2.5})
        self.element = ELEMENTS[choose.pick("element", dict.fromkeys(ELEMENTS, 1) | {"float": 9})]
        self.index = choose.pick("index", {"int": 6, "unsigned": 2, "long long": 1, "size_t": 1})
        grid = self.rank > 1
        self.ids = choose.pick(
            "ids",
            {"plain": 8, "flat": 2, "grid-stride": 1.5, "flat grid-stride": 1, "raw": 1}
            | dict.fromkeys(["x on a slow axis", "loop over the slowest axis", "batch"], grid),
        )
        self.mapping = choose.pick(
            "mapping", {"same grid": 20, "stride 2": 1.5, "half": 0.5, "parity": 0.7, "red-black": 0.7}
        )
        self.scaled = self.mapping in ("stride 2", "half")
        self.in_place = self.mapping == "red-black"
        self._choose_taps()
        self._choose_layout()
        self._choose_edge()
        self._choose_sizes()

    def _choose_taps(self) -> None:
        choose, free = self.choose, not self.in_place
        radii = {1: 8.0, 0: 0.7, 2: 4, 3: 2 * (self.rank < 3), 5: self.rank < 3, 17: 2 * (self.rank == 1)}
        self.radius = choose.pick("radius", radii) if free else 1
        self.taps = choose.pick("taps", {"star": 4, "box loops": 4 * free, "star loop": 1, "scattered": 1.5 * free})
        looped = "loop" in self.taps and free
        self.radius_from = choose.pick("radius_from", {"literal": 3, "template": looped, "argument": looped})
        self.axes = [Axis(name, self.radius, self.radius) for name in "xyz"[: self.rank]]
        if choose.chance("lopsided", 0.25 * (self.radius_from == "literal" and self.taps != "star loop")):
            numbers = choose.numbers("reach")
            for axis in self.axes:
                axis.before, axis.after = numbers.randint(0, self.radius), numbers.randint(0, self.radius)
        if self.ids == "batch":
            self.axes[-1].before = self.axes[-1].after = 0

    def _choose_layout(self) -> None:
        rows = self.rank > 1 and not self.scaled
        self.layout = self.choose.pick(
            "layout",
            {"dense": 8, "planes": 0.8, "interleaved": 1, "pitch": 1.5 * rows, "byte pitch": rows, "a[y][x]": rows},
        )
        self.channels = self.choose.numbers("channels").randint(2, 4) if self.layout in ("planes", "interleaved") else 1
        variable = self.layout != "a[y][x]"
        self.extents = self.choose.pick(
            "extents",
            {"arguments": 8 * variable, "macros": 1, "constexpr": 1, "struct": variable, "__constant__": variable},
        )

    def _choose_edge(self) -> None:
        fits = self.mapping != "half"
        weights = {"interior": 6.0 * fits, "clamp": 3, "ternary clamp": 1, "if clamp": 1}
        weights |= {"test in loop": 1.5, "zero": 1, "mask": 0.7}
        weights |= dict.fromkeys(["mirror", "wrap by %", "wrap by if", "rim branch"], fits)
        weights["leaves its row"] = 0.5 * (self.layout == "dense" and self.rank > 1 and not self.scaled)
        self.edge = "interior" if self.in_place else self.choose.pick("edge", weights)
        if self.edge in ("interior", "leaves its row"):
            for axis in self.axes:
                axis.low, axis.high = axis.before, axis.after
        if self.edge == "leaves its row":
            x, y = self.axes[:2]
            x.low = x.high = 0
            y.low, y.high = y.low + 1, y.high + 1
        self.off_centre = self.choose.chance("off_centre", 0.08 * (self.mapping == "same grid"))
        self.axes[0].high += self.off_centre

    def _choose_sizes(self) -> None:
        choose, numbers = self.choose, self.choose.numbers("sizes")
        size = choose.pick("size", {"tiny": 1.5, "several tiles": 6, "thin": 1, "round": 1.5})
        ranges = {1: [(2000, 20000)], 2: [(130, 600), (20, 110)], 3: [(40, 280), (9, 36), (5, 14)]}[self.rank]
        shapes: dict[int, list[tuple[int, ...]]] = {
            1: [(256,), (32,), (96,), (1024,), (7,)],
            2: [(32, 8), (16, 16), (128, 1), (8, 4), (5, 3), (1, 32)],
            3: [(32, 4, 2), (8, 8, 4), (64, 2, 1), (3, 5, 2)],
        }
        block = choose.pick("block", dict.fromkeys(shapes[self.rank], 1))
        self.shifted = choose.chance("shifted", 0.3 * any(axis.low for axis in self.axes))
        can_skip_guard = self.ids in ("plain", "raw", "x on a slow axis", "batch")
        self.guarded = not choose.chance("no_guard", 0.15 * can_skip_guard)
        self.shifted |= not self.guarded

        thin = numbers.randrange(self.rank)
        for number, (axis, limits, threads) in enumerate(zip(self.axes, ranges, block, strict=True)):
            axis.block = threads
            axis.size = numbers.randint(*limits)
            if size == "tiny" or (size == "thin" and number == thin):
                axis.size = axis.size % 7 + 1
            elif size == "round":
                axis.size += -axis.size % (64 if number == 0 else 8)
            margins = axis.low + axis.high
            axis.size = max(axis.size, margins + ("flat" in self.ids or self.ids == "raw" or not self.guarded))
            # These edges step back by the extent once, and a rim test must not go below zero.
            if self.edge in ("mirror", "wrap by %", "wrap by if", "leaves its row", "rim branch"):
                axis.size = max(axis.size, axis.before + 1, axis.after + 1)
            if not self.guarded:
                axis.size += -(axis.size - margins) % axis.block

    def extent(self, axis: Axis) -> str:
        spelling = {"macros": "N{upper}", "struct": "size.n{name}"}.get(self.extents, "n{name}")
        return spelling.format(name=axis.name, upper=axis.name.upper())

    def distance(self, points: int) -> str:
        """A reach or a margin as the kernel spells it."""
        symbol = {"template": "R", "argument": "r"}.get(self.radius_from)
        if symbol is None or points < self.radius or points == 0:
            return str(points)
        return symbol if points == self.radius else f"({symbol} + {points - self.radius})"
