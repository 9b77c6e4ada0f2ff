"""A kernel's signature, thread ids and launch, which follow from what its body uses."""

from text import Lines, block, commas, group, plus

from loops.grid import Buffer
from loops.program import Program

BLOCKS: dict[int, list[tuple[int, ...]]] = {
    1: [(256,), (64,), (96,)],
    2: [(32, 8), (16, 16), (64, 2), (8, 4), (5, 3)],
    3: [(32, 4, 2), (8, 8, 4), (16, 2, 1)],
}


def thread_id(dimension: int) -> str:
    name = "xyz"[dimension]
    return f"blockIdx.{name} * blockDim.{name} + threadIdx.{name}"


class Kernel:
    def __init__(self, program: Program, name: str, annotated: bool) -> None:
        self.program, self.grid, self.name, self.annotated = program, program.grid, name, annotated
        self.claims: dict[Buffer, list[str]] = {}
        self.written: set[Buffer] = set()
        self.arguments: dict[str, str] = {}
        """The host's expression for a parameter, where it is not the buffer of that name."""
        self._scalars: Lines = []

    def use(self, buffer: Buffer, claim: str = "", writes: bool = False) -> str:
        claims = self.claims.setdefault(buffer, [])
        if claim not in ("", *claims):
            claims.append(claim)
        if writes:
            self.written.add(buffer)
        return buffer.name

    def scalar(self, kind: str, name: str, argument: str) -> str:
        if name not in self.arguments:
            self._scalars.append(f"{kind} {name}")
            self.arguments[name] = argument
        return name

    def ids(self, starts: dict[str, str]) -> Lines:
        """Declares a coordinate for each dimension of the launch."""
        values = [
            f"{name} = {plus(f'(int)({thread_id(d)})' if '-' in start else thread_id(d), start)}"
            for d, (name, start) in enumerate(starts.items())
        ]
        return [f"int {commas(values)};"] * bool(values)

    def define(self, body: Lines, threads: list[str]) -> str:
        """Returns the statement that launches at least so many threads in each dimension."""
        program = self.program
        if not self.grid.constant_extents:
            for name in self.grid.extents:
                self.scalar("int", name, name)
        restrict = "__restrict__ " * program.choose.chance("restrict", 0.3)
        pointers = []
        for buffer, claims in self.claims.items():
            attribute = f"[[{commas(f'maps::{claim}' for claim in claims)}]] " * bool(claims and self.annotated)
            const = "const " * (buffer not in self.written)
            pointers.append(f"{attribute}{const}{buffer.element.type} *{restrict}{buffer.name}")
        program.definitions += block(f"__global__ void {self.name}({commas(pointers + self._scalars)})", body)

        shape = "1, 1"
        if threads:
            sides = BLOCKS[len(threads)][
                program.choose.pick("block", {0: 4, 1: 2, 2: 1, 3: 1, 4: 0.5}) % len(BLOCKS[len(threads)])
            ]
            blocks = [f"({count} + {side - 1}) / {side}" for count, side in zip(threads, sides, strict=True)]
            shape = f"dim3({commas(blocks)}), dim3({commas(sides)})"
        names = [buffer.name for buffer in self.claims] + [scalar.split()[-1] for scalar in self._scalars]
        arguments = commas(self.arguments.get(name, f"${name}") for name in names)
        return f"{self.name}<<<{shape}{', 0, stream' * program.streamed}>>>({arguments});"


def product(factors: list[str]) -> str:
    return " * ".join(map(group, factors))
