"""The types that arrays hold, and how to do arithmetic on them."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Element:
    type: str
    size: int
    alignment: int
    fill: str
    """The fuzz::Fill that gives it valid values."""
    arithmetic: str = "float"
    lanes: tuple[str, ...] = ("",)
    declaration: str = ""
    include: str = ""

    @property
    def is_integer(self) -> bool:
        return self.arithmetic == "int"

    @property
    def has_operators(self) -> bool:
        """Whether it is summed whole, by its own operators."""
        return bool(self.declaration) and len(self.lanes) == 1

    @property
    def scalar(self) -> str:
        return "float" if self.has_operators else self.arithmetic

    def literal(self, value: float) -> str:
        if self.is_integer:
            return str(round(value * 8))
        return f"{value:.3f}" + ("" if self.scalar == "double" else "f")

    def unpack(self, value: str) -> list[str]:
        return [f"__half2float({value})" if self.type == "__half" else value + lane for lane in self.lanes]

    def pack(self, values: list[str]) -> str:
        if self.type == "__half":
            return f"__float2half({values[0]})"
        if self.is_integer:
            # The remainder keeps sums far from overflow, however many steps a loop takes.
            values = [f"({'uint8_t' if self.fill == 'Byte' else self.type})({v} % 251)" for v in values]
        return values[0] if len(values) == 1 else f"{self.type}{{{', '.join(values)}}}"


PAIR = """\
struct Pair { float re, im; };
__device__ inline Pair operator+(Pair a, Pair b) { return {a.re + b.re, a.im + b.im}; }
__device__ inline Pair operator*(const Pair &a, float s) { return {a.re * s, a.im * s}; }
__device__ inline Pair &operator+=(Pair &a, const Pair &b) { a.re += b.re; a.im += b.im; return a; }"""

ELEMENTS = {
    "float": Element("float", 4, 4, "Float"),
    "double": Element("double", 8, 8, "Double", "double"),
    "int": Element("int", 4, 4, "Int", "int"),
    "short": Element("short", 2, 2, "Short", "int"),
    "byte": Element("uint8_t", 1, 1, "Byte", "int"),
    "half": Element("__half", 2, 2, "Half", include="cuda_fp16.h"),
    "float3": Element("float3", 12, 4, "Float", lanes=(".x", ".y", ".z")),
    "float4": Element("float4", 16, 16, "Float", lanes=(".x", ".y", ".z", ".w")),
    "uchar4": Element("uchar4", 4, 4, "Byte", "int", (".x", ".y", ".z", ".w")),
    "struct": Element("Cell", 16, 8, "Double", "double", (".u", ".v"), "struct Cell { double u, v; };"),
    "operators": Element("Pair", 8, 4, "Float", "Pair", declaration=PAIR),
}
