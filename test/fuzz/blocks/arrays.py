"""The arrays of a kernel that sweeps or transposes, each with a layout of its own."""

from dataclasses import dataclass

from choices import Choices
from text import Lines, plus

ELEMENTS = {
    "float": (5, "Float", 4),
    "double": (1, "Double", 8),
    "int": (1, "Int", 4),
    "short": (0.5, "Short", 2),
    "uint8_t": (0.7, "Byte", 1),
    "float2": (0.7, "Float", 8),
    "float3": (0.5, "Float", 12),
}
EXTENTS = {"x": "nx", "y": "ny", "z": "nz", "k": "nk", "c": "nc"}


@dataclass
class Array:
    name: str
    element: str
    axes: list[str]
    """The indices that it takes, slowest first."""
    padding: int
    claim: str = ""

    @staticmethod
    def random(choose: Choices, name: str, axes: list[str], claim: str, element: str = "") -> "Array":
        element = element or choose.pick(f"{name}_element", {key: value[0] for key, value in ELEMENTS.items()})
        if choose.chance(f"{name}_transposed", 0.35 * (len(axes) > 1 and claim == "block")):
            axes = choose.numbers(f"{name}_axes").sample(axes, len(axes))
        return Array(name, element, axes, choose.pick(f"{name}_padding", {0: 3, 1: 1, 4: 1}), claim)

    @property
    def parameter(self) -> str:
        return f"{f'[[maps::{self.claim}]] ' * bool(self.claim)}{self.element} *{self.name}"

    def cell(self, **indices: str) -> str:
        """Takes an expression for each index that is not simply its variable."""
        text = ""
        for axis in self.axes:
            extent = plus(EXTENTS[axis], str(self.padding * (axis == self.axes[-1])))
            text = f"({text}) * ({extent}) + " * bool(text) + indices.get(axis, axis)
        return f"{self.name}[{text}]"

    def value(self, **indices: str) -> str:
        cell = self.cell(**indices)
        return f"({cell}.x - {cell}.y)" if self.element[-1].isdigit() else cell

    def allocation(self, choose: Choices, sizes: dict[str, int]) -> Lines:
        _, fill, size = ELEMENTS[self.element]
        count = 1
        for axis in self.axes:
            count *= max(sizes[EXTENTS[axis]], 1) + self.padding * (axis == self.axes[-1])
        # With no guard bytes, the CPU executor stops any access past either end.
        before = size * choose.pick(f"{self.name}_skew", {0: 3, 1: 1, 3: 1})
        arguments = f'"{self.name}", fuzz::Fill::{fill}, {count * size}, {before}, 0'
        return [f"auto *{self.name} = ({self.element} *)arena.allocate({arguments});"]
