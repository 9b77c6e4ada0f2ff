"""One tap of the window, with the logic that keeps it inside the array."""

from dataclasses import dataclass, field

from addresses import Reader
from text import Lines, group, plus

MIRROR = "__device__ inline int mirror(int i, int n) { if (i < 0) i = -i; return i >= n ? 2 * n - 2 - i : i; }"

# What becomes of the coordinate {v} on an axis of extent {n}.
EXPRESSIONS = {
    "clamp": "min(max({v}, 0), {n} - 1)",
    "mask": "min(max({v}, 0), {n} - 1)",
    "ternary clamp": "({v} < 0 ? 0 : {v} >= {n} ? {n} - 1 : {v})",
    "mirror": "mirror({v}, {n})",
    "wrap by %": "({v} + {n}) % {n}",
}
STATEMENTS = {
    "if clamp": ["if ({v} < 0) {v} = 0;", "if ({v} > {n} - 1) {v} = {n} - 1;"],
    "wrap by if": ["if ({v} < 0) {v} += {n};", "else if ({v} >= {n}) {v} -= {n};"],
}
TESTED = ("test in loop", "zero", "mask")


@dataclass
class Tap:
    value: str = ""
    setup: Lines = field(default_factory=list)
    condition: str = ""
    """The tap is skipped where this is false."""
    mask: str = ""
    """The tap counts for nothing where this is false."""


def tap_at(reader: Reader, offsets: list[str]) -> Tap:
    plan, layout, tap = reader.plan, reader.layout, Tap()
    edge = plan.edge
    needs_sign = edge in (*EXPRESSIONS, *STATEMENTS, *TESTED) and edge != "wrap by %"
    coordinates, tests = [], []
    for axis, offset in zip(plan.axes, offsets, strict=True):
        centre, extent = layout.centre(axis), layout.extent(axis)
        if offset == "0":
            coordinates.append(centre)
            continue
        moved = plus(f"(int){group(centre)}" if needs_sign and plan.index != "int" else centre, offset)
        tests.append(f"{moved} >= 0 && {moved} < {extent}")
        if edge in STATEMENTS:
            name = axis.name * 2
            tap.setup += [f"int {name} = {moved};", *(line.format(v=name, n=extent) for line in STATEMENTS[edge])]
            moved = name
        coordinates.append(EXPRESSIONS.get(edge, "{v}").format(v=moved, n=extent))

    statements, tap.value = reader.read(coordinates, offsets)
    tap.setup += statements
    inside = " && ".join(tests)
    if edge == "test in loop":
        tap.condition = inside
    elif edge == "mask":
        tap.mask = inside
    elif edge == "zero" and inside:
        tap.value = f"({inside} ? {tap.value} : {plan.element.type}{{}})"
    return tap
