"""What a step does besides its sweeps: sources, receivers, and copies that the host may look at."""

import itertools

from text import Lines, block, commas

from loops.grid import Buffer
from loops.kernel import Kernel, thread_id
from loops.program import Program, corner
from loops.schemes import Step
from loops.sweep import Sweep
from loops.values import FLOAT, INT, Value, blend, constant


def _cells(program: Program, step: Step, name: str, most: int) -> list[int]:
    """Distinct cells of the inner box, among them perhaps its corners."""
    grid, numbers = program.grid, program.choose.numbers(name)
    spans = [range(step.inner.low[a], grid.sizes[a] + step.inner.high[a]) for a in grid.axes]
    points = [[numbers.choice(span) for span in spans] for _ in range(numbers.randint(1, most))]
    points += numbers.sample(
        [list(p) for p in itertools.product(*((s[0], s[-1]) for s in spans))], numbers.randint(0, 2)
    )
    numbers.shuffle(points)
    return list(dict.fromkeys(grid.cell(step.newest, point) for point in points))


def _upload(program: Program, name: str, cells: list[int]) -> Buffer:
    program.before += [
        f"const int {name}OnHost[] = {{{commas(cells)}}};",
        f"cudaMemcpy({name}, {name}OnHost, sizeof {name}OnHost, cudaMemcpyHostToDevice);",
    ]
    return program.table(name, INT, len(cells))


def source(program: Program, step: Step) -> Lines:
    choose, field = program.choose, step.newest
    kind = choose.pick("source", {"": 8, "one thread": 1.3, "list": 1})
    if not kind:
        return []
    kernel = Kernel(program, "inject", choose.chance("source_annotated", 0.3))
    cells, name = _cells(program, step, "sources", 12), kernel.use(field, "scatter", writes=True)
    if kind == "list":
        head = [f"int s = {thread_id(0)};", f"if (s >= {kernel.scalar('int', 'count', str(len(cells)))}) return;"]
        cell = f"{name}[{kernel.use(_upload(program, 'sources', cells), 'window(0)')}[s]]"
    else:
        head, cell = [], f"{name}[{kernel.scalar('int', 'cell', str(cells[0]))}]"

    if field.element.fill.endswith("Bit"):
        value = constant(field.element, 1)
    else:
        if choose.chance("wavelet_table", 0.4):
            amplitude = (
                f"{kernel.use(program.table('wavelet', FLOAT, program.steps))}[{kernel.scalar('int', 't', '$t')}]"
            )
        else:
            amplitude = kernel.scalar("float", "amplitude", "$t % 7 * 0.25f - 0.5f")
        terms = [(0.5, Value(FLOAT, amplitude))]
        if not choose.chance("hard_source", 0.3):
            kernel.use(field, "irregular")
            terms.append((1, Value(field.element, cell)))
        value = blend(field.element, *terms)
    return [kernel.define([*head, f"{cell} = {value};"], [str(len(cells))] * (kind == "list"))]


def receivers(program: Program, step: Step) -> Lines:
    choose, field = program.choose, step.newest
    kind = choose.pick("receivers", {"": 9, "by step": 1, "by receiver": 0.7, "accumulating": 0.6})
    if not kind:
        return []
    kernel = Kernel(program, "record", choose.chance("receivers_annotated", 0.4))
    cells = _cells(program, step, "receivers", 70)
    value = f"{kernel.use(field, 'irregular')}[{kernel.use(_upload(program, 'receivers', cells), 'window(0)')}[r]]"
    if choose.chance("interpolating", 0.4):
        first, last = -field.origin, field.count - field.origin - 1
        beside = [f"{field.name}[max(min(receivers[r] + {by}, {last}), {first})]" for by in (1, -37, 211)]
        value = blend(field.element, *((0.25, Value(field.element, cell)) for cell in [value, *beside]))
    traces = program.table("traces", field.element, len(cells) * (1 if kind == "accumulating" else program.steps))
    kernel.use(traces, "injective", writes=True)
    kernel.scalar("int", "count", str(len(cells)))
    if kind == "accumulating":
        index = "r"
        value = blend(field.element, (1, Value(field.element, "traces[r]")), (0.5, Value(field.element, value)))
    elif kind == "by step":
        index = f"{kernel.scalar('int', 't', '$t')} * count + r"
    else:
        index = f"r * {kernel.scalar('int', 'steps', str(program.steps))} + {kernel.scalar('int', 't', '$t')}"
    return [
        kernel.define([f"int r = {thread_id(0)};", f"if (r < count) traces[{index}] = {value};"], [str(len(cells))])
    ]


def inspection(program: Program, step: Step, may_break: bool) -> Lines:
    """Every few steps. It stands in the loop's own body, where it can break."""
    choose, field = program.choose, step.newest
    kind = choose.pick("inspection", {"": 10, "snapshot": 1, "host read": 1, "residual": 1, "wait": 1})
    if not kind:
        return []
    if kind == "wait":
        return ["cudaStreamSynchronize(stream);" if program.streamed else "cudaDeviceSynchronize();"]
    period = choose.pick("period", {8: 2, 1: 0.3, 3: 1, 5: 2, 13: 1})
    slots, size = program.steps // period + 1, field.count * field.element.size
    if kind == "snapshot":
        program.table("snapshots", field.element, slots * field.count)
        lines = [program.copy(f"snapshots + $t / {period} * {field.count}", corner(field), size, "DeviceToDevice")]
        return block(f"if ($t % {period} == {period - 1})", lines)

    lines, read, telling = (
        [],
        corner(field),
        (field.origin + _cells(program, step, "watched", 1)[0]) * field.element.size,
    )
    if kind == "residual":
        sweep = Sweep(program, "residual", choose.chance("residual_annotated", 0.5), field)
        total = sweep.use(program.table("total", INT, 1), "reductive", writes=True)
        lines = [f"cudaMemsetAsync(total, 0, sizeof(int){', stream' * program.streamed});"]
        lines.append(
            sweep.finish([f"if ({sweep.read(field).text}{field.element.lanes[0]} > 0) atomicAdd({total}, 1);"])
        )
        read, size, telling = "total", 4, 0
    program.before.append(f'char *seen = arena.allocateOnHost("seen", {slots * size});')
    lines += [f"char *slot = seen + $t / {period} * {size};", program.copy("slot", read, size, "DeviceToHost")]
    lines += ["cudaStreamSynchronize(stream);"] * program.streamed
    if choose.chance("early_break", 0.6 * may_break):
        lines.append(f"if (slot[{telling}] & 1) break;")
    return block(f"if ($t % {period} == {period - 1})", lines)
