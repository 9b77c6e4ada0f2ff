"""Launches that a fused pass cannot take in, and that must give the plain build's results all the same."""

import dataclasses
import math

from text import Lines, group, plus

from loops.grid import Buffer
from loops.kernel import Kernel
from loops.program import Program
from loops.sweep import Sweep
from loops.values import Value, blend


def restriction(program: Program, fine: Buffer) -> Lines:
    """Adds every other cell of a field to a grid of half its extents."""
    grid, kernel = program.grid, Kernel(program, "coarsen", annotated=False)
    coarse = program.table("coarse", fine.element, math.prod(size // 2 + 1 for size in grid.sizes))
    counts = [f"({grid.length(axis, fine.extra[axis] + 1)}) / 2" for axis in grid.axes]
    index = grid.names[-1]
    for axis in reversed(grid.axes[:-1]):
        index = f"{group(index)} * ({counts[axis]}) + {grid.names[axis]}"
    cell = f"{kernel.use(coarse, writes=True)}[{index}]"
    tap = f"{kernel.use(fine)}[{grid.index(fine, [plus(f'2 * {name}', grid.start()) for name in grid.names])}]"
    inside = " && ".join(f"{name} < {count}" for name, count in zip(grid.names, counts, strict=True))
    value = blend(fine.element, (0.5, Value(fine.element, cell)), (0.5, Value(fine.element, tap)))
    return [kernel.define([*kernel.ids(dict.fromkeys(grid.names, "0")), f"if ({inside}) {cell} = {value};"], counts)]


def overlap(program: Program, field: Buffer) -> Lines:
    """One launch writes a buffer, and the next reads it through a pointer that starts further on."""
    shift = program.choose.numbers("overlap").choice([1, 5, program.grid.strides(field.extra)[-2], field.count // 2])
    shared = program.add(dataclasses.replace(field, name="both", count=field.count + shift))
    echo = program.like("echo", field)
    writer, reader = Sweep(program, "spill", True, shared), Sweep(program, "refill", True, echo)
    reader.arguments[shared.name] = f"${shared.name} + {shift}"
    value = blend(field.element, (0.5, reader.read(echo)), (0.5, reader.read(shared)))
    return [writer.finish([writer.store(shared, writer.read(field).text)]), reader.finish([reader.store(echo, value)])]
