"""What the parts of a case add to: its buffers, its kernels and the host code around them."""

import dataclasses

from choices import Choices
from elements import Element
from text import Lines, commas, minus

from loops.grid import Box, Buffer, Grid


class Program:
    """In the host code of a step, `$name` stands for a buffer's pointer at that step, and `$t` for the step."""

    def __init__(self, choose: Choices, grid: Grid, steps: int | None) -> None:
        self.choose, self.grid = choose, grid
        self.looped, self.steps = steps is not None, 1 if steps is None else steps
        self.streamed = choose.chance("stream", 0.15)
        self.buffers: list[Buffer] = []
        self.definitions: Lines = []
        self.before: Lines = []
        self.after: Lines = []
        """Host statements before and after the loop or the block."""

    def add(self, buffer: Buffer) -> Buffer:
        self.buffers.append(buffer)
        if buffer.element.declaration not in ("", *self.definitions):
            self.definitions.append(buffer.element.declaration)
        return buffer

    def field(self, name: str, element: Element, extra: tuple[int, ...] = (0, 0, 0)) -> Buffer:
        return self.add(self.grid.field(name, element, extra))

    def like(self, name: str, other: Buffer) -> Buffer:
        return self.add(dataclasses.replace(other, name=name))

    def table(self, name: str, element: Element, count: int) -> Buffer:
        return self.add(Buffer(name, element, max(count, 1)))

    def copy(self, to: str, source: str, size: int, kind: str, asynchronous: bool = False) -> str:
        arguments = f"{to}, {source}, {size}, cudaMemcpy{kind}"
        if self.streamed or asynchronous:
            return f"cudaMemcpyAsync({arguments}{', stream' * self.streamed});"
        return f"cudaMemcpy({arguments});"

    def discard(self, pointer: str, field: Buffer, written: Box) -> None:
        """Leaves what the statement writes to a scratch buffer out of the comparison."""
        grid, size = self.grid, field.element.size
        counts = [grid.sizes[a] + written.high[a] - written.low[a] for a in grid.axes] + [1, 1]
        strides = [stride * size for stride in grid.strides(field.extra)] + [0]
        box = commas([counts[0] * size, counts[1], strides[1], counts[2], strides[2]])
        self.after.append(f"arena.discard({pointer} + {grid.cell(field, written.low)}, {{{box}}});")

    def allocations(self) -> Lines:
        choose, numbers = self.choose, self.choose.numbers("skews")
        # With no guard bytes, the CPU executor stops any access past either end.
        guard = 256 * choose.chance("guard_bytes", 0.7)
        misaligned, pooled = choose.chance("misaligned", 0.25), choose.chance("one_allocation", 0.15)
        pools: dict[object, list[Buffer]] = {}
        for buffer in self.buffers:
            pools.setdefault(buffer.element if pooled else buffer.name, []).append(buffer)

        lines = []
        for pool in pools.values():
            first, element = pool[0], pool[0].element
            skew = numbers.randint(1, 7) * misaligned * element.alignment
            size = sum(buffer.count for buffer in pool) * element.size
            arguments = f'"{"+".join(b.name for b in pool)}", fuzz::Fill::{element.fill}, {size}, {guard + skew}'
            pointer, offset = f"({element.type} *)arena.allocate({arguments}, {guard})", 0
            for buffer in pool:
                moved = f" + {offset + buffer.origin}" * bool(offset + buffer.origin)
                lines.append(f"{element.type} *{buffer.name} = {pointer}{moved};")
                pointer, offset = minus(first.name, str(first.origin)), offset + buffer.count
        return lines


def corner(field: Buffer) -> str:
    """A pointer to the first of a field's elements."""
    return minus(f"${field.name}", str(field.origin))
