"""Arithmetic between elements of any two types."""

from dataclasses import dataclass

from choices import Choices
from elements import ELEMENTS, Element

TYPES = {name: ELEMENTS[name] for name in ("float", "double", "byte", "short", "int", "uchar4", "struct")} | {
    "float2": Element("float2", 8, 8, "Float", lanes=(".x", ".y")),
    "three floats": Element("Flow", 12, 4, "Float", "float", (".p", ".q", ".r"), "struct Flow { float p, q, r; };"),
}
FLOAT, BYTE, INT = TYPES["float"], TYPES["byte"], TYPES["int"]


def pick_element(choose: Choices, name: str) -> Element:
    weights = dict.fromkeys(TYPES, 0.5) | {"float": 8, "double": 2.5, "byte": 1.2, "short": 0.8, "int": 1, "float2": 1}
    return TYPES[choose.pick(name, weights)]


@dataclass
class Value:
    element: Element
    text: str

    def lane(self, number: int, wanted: Element) -> str:
        """One of its lanes, in the arithmetic of `wanted` and at about the scale of its values."""
        text = self.text + self.element.lanes[number % len(self.element.lanes)]
        if self.element.arithmetic == wanted.arithmetic:
            return text
        if wanted.is_integer:
            return f"(int)({text} * 32)"
        return f"({wanted.arithmetic}){text}" + " / 256" * self.element.is_integer


def weight(element: Element, value: float) -> str:
    """An integer weight is never zero, which would hide its tap."""
    return str(round(value * 8) or 1) if element.is_integer else element.literal(value)


def weighted_sums(element: Element, terms: list[tuple[float, Value]]) -> list[str]:
    """One sum for each lane."""
    return [
        " + ".join(f"{weight(element, factor)} * {value.lane(lane, element)}" for factor, value in terms)
        for lane in range(len(element.lanes))
    ]


def pack(element: Element, lanes: list[str]) -> str:
    return element.pack([f"({lane})" if element.is_integer else lane for lane in lanes])


def blend(element: Element, *terms: tuple[float, Value]) -> str:
    return pack(element, weighted_sums(element, list(terms)))


def constant(element: Element, value: int) -> str:
    return str(value) if len(element.lanes) == 1 else f"{element.type}{{{value}}}"
