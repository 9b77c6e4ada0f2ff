"""From coordinates to memory: how arrays are laid out, and how the kernel spells a read."""

import math

from plan import Axis, Plan
from text import Lines, commas, group, plus

UNMOVED_EDGES = ("interior", "leaves its row", "rim branch", "test in loop", "zero")


class Layout:
    """The arrays of one grid. Only the input's grid can be scaled."""

    def __init__(self, plan: Plan, is_input: bool) -> None:
        self.plan = plan
        self.mapping = plan.mapping if is_input else "same grid"
        element, padding = plan.element, plan.choose.numbers("pitch").choice([0, 1, 3, 32])
        self.row_bytes = self.size(plan.axes[0]) * element.size
        self.pitch_bytes = self.row_bytes
        if plan.layout == "pitch":
            self.pitch_bytes += padding * element.size
        elif plan.layout == "byte pitch":
            self.pitch_bytes += -self.row_bytes % 512 if padding == 32 else padding * element.alignment

    def size(self, axis: Axis) -> int:
        return {"stride 2": 2 * axis.size, "half": (axis.size + 1) // 2}.get(self.mapping, axis.size)

    def extent(self, axis: Axis) -> str:
        return {"stride 2": "(2 * {})", "half": "(({} + 1) / 2)"}.get(self.mapping, "{}").format(self.plan.extent(axis))

    def centre(self, axis: Axis) -> str:
        return {"stride 2": "2 * {}", "half": "{} / 2"}.get(self.mapping, "{}").format(axis.name)

    def bytes(self) -> int:
        """The last row has no padding, so that reading it is out of bounds."""
        rows = math.prod(self.size(axis) for axis in self.plan.axes[1:])
        return ((rows - 1) * self.pitch_bytes + self.row_bytes) * self.plan.channels

    def strides(self) -> list[str]:
        """In elements, leaving channels out."""
        extents = [self.extent(axis) for axis in self.plan.axes]
        if self.plan.layout == "pitch":
            extents[0] = "pitch"
        return [" * ".join(extents[:number]) for number in range(self.plan.rank + 1)]

    def _row(self, coordinates: list[str]) -> str:
        if len(coordinates) == 2:
            return coordinates[1]
        return f"{group(coordinates[2])} * {self.extent(self.plan.axes[1])} + {group(coordinates[1])}"

    def sum_of_strides(self, coordinates: list[str]) -> str:
        pairs = list(zip(coordinates, self.strides(), strict=False))[::-1]
        return " + ".join(f"{group(c)} * {stride}" if stride else group(c) for c, stride in pairs if c != "0") or "0"

    def index(self, coordinates: list[str]) -> str:
        plan = self.plan
        if plan.rank == 1 or plan.choose.chance("sum_of_strides", 0.3):
            index = self.sum_of_strides(coordinates)
        else:
            index = f"{group(self._row(coordinates))} * {self.strides()[1]} + {group(coordinates[0])}"
        if plan.layout == "planes":
            return f"c * {self.strides()[-1]} + {index}"
        return f"{group(index)} * {plan.channels} + c" if plan.layout == "interleaved" else index

    def element(self, array: str, coordinates: list[str], const: str = "const ") -> str:
        if self.plan.layout == "a[y][x]":
            return array + "".join(f"[{coordinate}]" for coordinate in coordinates[::-1])
        if self.plan.layout == "byte pitch":
            row = f"({const}char *){array} + {group(self._row(coordinates))} * pitch"
            return f"(({const}{self.plan.element.type} *)({row}))[{coordinates[0]}]"
        return f"{array}[{self.index(coordinates)}]"


class Reader:
    """Reads the window's array. `geometry` has the kernel's parameters that addresses depend on, by name."""

    def __init__(self, plan: Plan, array: str, pointee: str, geometry: dict[str, str]) -> None:
        self.plan, self.array, self.layout = plan, array, Layout(plan, is_input=True)
        indexed = plan.layout not in ("byte pitch", "a[y][x]")
        from_centre = indexed and plan.edge in UNMOVED_EDGES
        self.style = plan.choose.pick(
            "address",
            {"direct": 5, "macro": 1, "lambda": 1, "pointer helper": 1.5, "row pointer": 1, "index helper": indexed}
            | {"centre index": 2 * from_centre, "centre pointer": from_centre},
        )
        names = [axis.name for axis in plan.axes]
        self._context = ["c"] * (plan.channels > 1) + list(geometry)
        own = [f"{plan.index} {name}" for name in names]
        parameters = commas(own + [f"{geometry.get(name, 'int')} {name}" for name in self._context])
        element, centre = plan.element.type, [self.layout.centre(axis) for axis in plan.axes]

        self.definitions: Lines = []
        """What must come before the kernel."""
        self.prologue: Lines = []
        """What must come before a point's first read."""
        match self.style:
            case "macro":
                body = self.layout.element("(a)", [f"({name.upper()})" for name in names])
                self.definitions = [f"#define AT(a, {commas(names).upper()}) {body}"]
            case "index helper":
                body = self.layout.index(names)
                self.definitions = [f"__device__ inline {plan.index} indexOf({parameters}) {{ return {body}; }}"]
            case "pointer helper":
                body = self.layout.element("a", names)
                self.definitions = [
                    f"__device__ inline {element} load(const {pointee} *a, {parameters}) {{ return {body}; }}"
                ]
            case "lambda":
                self.prologue = [f"auto at = [&]({commas(own)}) {{ return {self.layout.element(array, names)}; }};"]
            case "centre index":
                self.prologue = [f"{plan.index} centre = {self.layout.index(centre)};"]
            case "centre pointer":
                self.prologue = [f"const {element} *centre = &{self.layout.element(array, centre)};"]

    def read(self, coordinates: list[str], offsets: list[str]) -> tuple[Lines, str]:
        """The statements and the expression that read at `coordinates`, which lie `offsets` from the centre."""
        plan = self.plan
        interleave = f" * {plan.channels}" if plan.layout == "interleaved" else ""
        match self.style:
            case "macro":
                return [], f"AT({self.array}, {commas(coordinates)})"
            case "index helper":
                return [], f"{self.array}[indexOf({commas(coordinates + self._context)})]"
            case "pointer helper":
                return [], f"load({self.array}, {commas(coordinates + self._context)})"
            case "lambda":
                return [], f"at({commas(coordinates)})"
            case "row pointer":
                start = self.layout.element(self.array, ["0", *coordinates[1:]])
                # An unsigned x - 1 that leaves its row must count backwards from the row.
                column = f"(int){group(coordinates[0])}" if plan.edge == "leaves its row" else group(coordinates[0])
                return [f"const {plan.element.type} *row = &{start};"], f"row[{column}{interleave}]"
            case "centre index" | "centre pointer":
                step = self.layout.sum_of_strides(offsets)
                step = group(step) + interleave if interleave else step
                return [], f"centre[{step}]" if "pointer" in self.style else f"{self.array}[{plus('centre', step)}]"
        return [], self.layout.element(self.array, coordinates)
