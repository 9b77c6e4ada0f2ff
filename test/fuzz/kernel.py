"""A kernel's declarations, signature and claims, around its body."""

from dataclasses import dataclass

from addresses import Layout, Reader
from body import Body
from edges import MIRROR
from plan import Plan
from text import Lines, block, commas
from threads import Threads


@dataclass
class Array:
    name: str
    pointee: str
    claim: str
    writable: bool
    bytes: int
    fill: str
    alignment: int


class Kernel:
    def __init__(self, plan: Plan) -> None:
        self.plan, self.body, self.threads = plan, Body(plan), Threads(plan)
        self.declarations: Lines = plan.element.declaration.splitlines()
        self.setup: Lines = []
        """Host statements that must run before a launch."""
        self.scalars: dict[str, tuple[str, str]] = {}
        """The type and the argument of each parameter that is not an array."""
        self._declare_extents()
        geometry = {name: kind for name, (kind, _) in self.scalars.items()}
        if plan.radius_from == "argument":
            self.scalars["r"] = ("int", str(plan.radius))
        if plan.mapping in ("parity", "red-black"):
            self.scalars["colour"] = ("int", "colour")

        self.pointee = plan.element.type
        if plan.layout == "a[y][x]":
            self.pointee = "Slice"
            bounds = "".join(f"[{plan.extent(axis)}]" for axis in plan.axes[-2::-1])
            self.declarations.append(f"typedef {plan.element.type} Slice{bounds};")
        self.pointers = plan.choose.pick("pointers", {"parameters": 5, "__restrict__": 3, "in a struct": 1})
        self.windows = self._list_windows()
        self.others = self._list_others()
        prefix = "grids." if self.pointers == "in a struct" else ""
        self.out = prefix + "out"
        self.reader = Reader(plan, prefix + self.windows[0].name, self.pointee, geometry)
        if prefix:
            self.declarations.append(f"struct Grids {{ {' '.join(self._declare(a) + ';' for a in self.windows)} }};")
        self.declarations += [MIRROR] * (plan.edge == "mirror") + self.reader.definitions

    def _declare_extents(self) -> None:
        plan = self.plan
        for axis in plan.axes:
            name = plan.extent(axis)
            if plan.extents == "arguments":
                self.scalars[name] = ("int", str(axis.size))
            elif plan.extents == "macros":
                self.declarations.append(f"#define {name} {axis.size}")
            elif plan.extents == "constexpr":
                self.declarations.append(f"constexpr int {name} = {axis.size};")
            elif plan.extents == "__constant__":
                self._declare_constant("int", name, "", str(axis.size))
        if plan.extents == "struct":
            self.declarations.append(f"struct Size {{ int {commas('n' + axis.name for axis in plan.axes)}; }};")
            self.scalars["size"] = ("Size", f"Size{{{commas(axis.size for axis in plan.axes)}}}")
        pitch = Layout(plan, is_input=False).pitch_bytes
        if plan.layout == "pitch":
            self.scalars["pitch"] = ("int", str(pitch // plan.element.size))
        elif plan.layout == "byte pitch":
            self.scalars["pitch"] = ("size_t", str(pitch))

    def _declare_constant(self, kind: str, name: str, bound: str, values: str) -> None:
        self.declarations.append(f"__constant__ {kind} {name}{bound};")
        self.setup += block(
            "", [f"{kind} values[] = {{{values}}};", f"fuzz::check(cudaMemcpyToSymbol({name}, values, sizeof values));"]
        )

    def _window_claim(self) -> str:
        plan = self.plan
        clear = not plan.scaled and not plan.off_centre and plan.edge != "leaves its row"
        # A struct's members cannot name the kernel's parameters.
        member = self.pointers == "in a struct"
        clear &= not member or plan.radius_from == "literal"
        style = plan.choose.pick("claim", {"no radius": 3, "radius": 4 * clear, "radii": 2 * clear})
        radii = [plan.distance(max(axis.before, axis.after)) for axis in plan.axes]
        arguments = {"radius": f"({plan.distance(plan.radius)})", "radii": f"({commas(radii)})"}.get(style, "")
        if style == "radii" and (plan.channels > 1 or plan.ids == "batch"):
            arguments = f"({plan.distance(plan.radius)})"
        if plan.choose.chance("shape", 0.1 * (plan.layout == "dense" and not plan.scaled and not member)):
            arguments += f", maps::shape({commas(plan.extent(axis) for axis in plan.axes)})"
        return "maps::window" + arguments

    def _grid(self, name: str, claim: str, writable: bool) -> Array:
        element = self.plan.element
        size = Layout(self.plan, is_input=name == "in").bytes()
        return Array(name, self.pointee, claim, writable, size, element.fill, element.alignment)

    def _list_windows(self) -> list[Array]:
        """The arrays that a time loop swaps."""
        if self.plan.in_place:
            return [self._grid("out", f"{self._window_claim()}, maps::injective", True)]
        return [self._grid("in", self._window_claim(), False), self._grid("out", "maps::injective", True)]

    def _list_others(self) -> list[Array]:
        plan, body, scalar = self.plan, self.body, self.plan.element.scalar
        width = 8 if scalar == "double" else 4
        counts = {"weights": len(body.offsets)} if body.weights == "table" else {}
        if body.profile:
            counts["profile"] = plan.axes["xyz".index(body.profile)].size
        arrays = [Array(name, scalar, "", False, n * width, scalar.capitalize(), width) for name, n in counts.items()]
        if body.weights == "__constant__":
            numbers = plan.choose.numbers("constants")
            values = commas(plan.element.literal(numbers.uniform(-1, 1)) for _ in body.offsets)
            self._declare_constant(scalar, "weights", f"[{len(body.offsets)}]", values)
        if body.second_input:
            arrays.append(self._grid("extra", "maps::window" if plan.off_centre else "maps::window(0)", False))
        if body.second_output:
            arrays.append(self._grid("second", "maps::injective", True))
        return arrays

    def _declare(self, array: Array) -> str:
        claim = f"[[{array.claim}]] " if array.claim else ""
        restrict = "__restrict__ " if self.pointers == "__restrict__" else ""
        return f"{claim}{'' if array.writable else 'const '}{array.pointee} *{restrict}{array.name}"

    def definition(self, name: str, last_parameters: list[str]) -> Lines:
        parameters = ["Grids grids"] if self.pointers == "in a struct" else [self._declare(a) for a in self.windows]
        parameters += [self._declare(array) for array in self.others]
        parameters += [f"{kind} {scalar}" for scalar, (kind, _) in self.scalars.items()]
        template = "template <int R> " if self.plan.radius_from == "template" else ""
        head = f"{template}__global__ void {name}({commas(parameters + last_parameters)})"
        return block(head, self.threads.around(self.body.lines(self.reader, self.out)))

    def arguments(self, windows: list[str]) -> str:
        first = [f"Grids{{{commas(windows)}}}"] if self.pointers == "in a struct" else windows
        return commas(first + [array.name for array in self.others] + [value for _, value in self.scalars.values()])
