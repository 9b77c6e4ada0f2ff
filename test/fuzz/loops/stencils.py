"""What a sweep computes. Weights add up to about one, so values stay finite over any of the loops."""

import itertools

from choices import Choices
from elements import Element
from text import Lines, block

from loops.grid import Buffer
from loops.sweep import COUNTERS, Sweep
from loops.values import BYTE, FLOAT, Value, pack, weight, weighted_sums

RULES = {
    "life": "n == 3 || (n == 2 && me)",
    "life by ternary": "n == 3 ? 1 : n == 2 ? me : 0",
    "life by state": "me == 1 ? (n >= 2 && n <= 3) : n == 3",
    "high life": "(n == 3) | (n == 6) | ((n == 2) & (me != 0))",
    "majority": "2 * (n + me) > {count}",
    "parity": "(n + me) & 1",
    "band": "n + 2 * me > {count} / 4 && n <= {count} / 2 + 1",
    "table in bits": "((me ? 0x1d8 : 0x1ca) >> (n & 15)) & 1",
}


def pick_reach(choose: Choices, name: str, rank: int, radius: int) -> list[range]:
    """The offsets that a stage's taps span on each axis."""
    if not choose.chance(f"{name}_lopsided", 0.2 * bool(radius)):
        return [range(-radius, radius + 1)] * rank
    numbers = choose.numbers(f"{name} reach")
    return [range(-numbers.randint(0, radius), numbers.randint(0, radius) + 1) for _ in range(rank)]


def star(reach: list[range]) -> list[tuple[int, ...]]:
    middle = [0 if span[0] < 0 else span[len(span) // 2] for span in reach]
    arms = [(*middle[:axis], step, *middle[axis + 1 :]) for axis, span in enumerate(reach) for step in span]
    return list(dict.fromkeys(arms))


def loops_over(reach: list[range], body: Lines) -> Lines:
    for counter, span in zip(COUNTERS, reach, strict=False):
        body = block(f"for (int {counter} = {span[0]}; {counter} <= {span[-1]}; ++{counter})", body)
    return body


class Stencil:
    """Decisions are named after the sweep, so that the stages of a step differ."""

    def __init__(self, sweep: Sweep, element: Element) -> None:
        self.sweep, self.element, self.program, self.choose = sweep, element, sweep.program, sweep.program.choose
        self.lines: Lines = []
        self._sums: list[list[str]] = []

    def add(self, *terms: tuple[float, Value]) -> None:
        self._sums.append(weighted_sums(self.element, list(terms)))

    def add_window(self, field: Buffer, reach: list[range], share: float = 1, only_star: bool = False) -> None:
        sweep, element = self.sweep, self.element
        box, numbers = list(itertools.product(*reach)), self.choose.numbers(f"{sweep.name} {field.name} weights")
        others = {"box": 2 * (len(box) <= 9), "box loops": 1.5 * (len(box) <= 27), "scattered": 1}
        taps = self.choose.pick(f"{sweep.name}_taps", {"star": 6} | ({} if only_star else others))
        if taps == "box loops":
            totals = [f"{field.name}Sum{lane}" for lane in range(len(element.lanes))]
            tap = sweep.read(field, reach)
            self.lines += [f"{element.arithmetic} {total} = 0;" for total in totals]
            self.lines += loops_over(reach, [f"{t} += {tap.lane(lane, element)};" for lane, t in enumerate(totals)])
            self._sums.append([f"{weight(element, share / len(box))} * {total}" for total in totals])
            return
        offsets = {"star": star(reach), "box": box, "scattered": numbers.sample(box, min(len(box), 4))}[taps]
        weights = [numbers.uniform(0.3, 1) for _ in offsets]
        self.add(*((share * w / sum(weights), sweep.read(field, o)) for w, o in zip(weights, offsets, strict=True)))

    def _factors(self) -> list[Value]:
        """Each lies in [-1, 1]."""
        sweep, program, grid, name = self.sweep, self.program, self.sweep.grid, self.sweep.name
        factors = []
        kinds = {"": 7, "field": 2, "per column": 0.7, "per row": 0.7 * (grid.rank > 1)}
        kind = self.choose.pick(f"{name}_coefficient", kinds)
        if kind == "field":
            factors.append(sweep.read(program.field(f"{name}Factor", FLOAT, sweep.extra)))
        elif kind:
            axis = 0 if kind == "per column" else grid.rank - 1
            table = program.table(f"{name}Factor", FLOAT, grid.sizes[axis] + 1)
            factors.append(Value(FLOAT, f"{sweep.use(table)}[{sweep.from_corner(axis)}]"))
        kinds = {"": 8} | dict.fromkeys(["argument", "step number", "table"], 0.6 * program.looped)
        kind = self.choose.pick(f"{name}_varies_by", kinds)
        if kind == "argument":
            factors.append(Value(FLOAT, sweep.scalar("float", "gain", "1.f / ($t + 2)")))
        elif kind == "step number":
            factors.append(Value(FLOAT, f"({sweep.scalar('int', 't', '$t')} % 5 * 0.2f)"))
        elif kind:
            table = program.table(f"{name}Gain", FLOAT, program.steps)
            factors.append(Value(FLOAT, f"{sweep.use(table)}[{sweep.scalar('int', 't', '$t')}]"))
        return factors

    def _lanes(self) -> list[str]:
        return [" + ".join(sums) for sums in zip(*self._sums, strict=True)]

    def sum(self) -> str:
        return pack(self.element, self._lanes())

    def _scaled_sum(self) -> str:
        element, one, lanes = self.element, weight(self.element, 1), self._lanes()
        for factor in self._factors():
            scale = factor.lane(0, element)
            lanes = [
                f"{lane} + {scale}" if element.is_integer else f"({lane}) * ({one} + {scale} / 8)" for lane in lanes
            ]
        if self.choose.chance(f"{self.sweep.name}_limited", 0.15):
            limit = "-40" if element.is_integer else element.literal(-0.05)
            lanes = [f"{'max' if element.is_integer else 'fmax'}({lane}, {limit})" for lane in lanes]
        return pack(element, lanes)

    def store(self, out: Buffer, may_skip: bool) -> Lines:
        """The whole body. If it `may_skip`, data may decide whether a point stores."""
        sweep, name = self.sweep, self.sweep.name
        value = self._scaled_sum()
        skips = self.choose.pick(f"{name}_stores", {"always": 12, "by mask": may_skip, "by value": 0.6 * may_skip})
        if skips == "always":
            return [*self.lines, sweep.store(out, value)]
        if skips == "by mask":
            test = f"{sweep.read(self.program.field(f'{name}Mask', BYTE, sweep.extra)).text} < 200"
        else:
            test = f"value{out.element.lanes[0]} > {40 if out.element.is_integer else 0}"
        return [*self.lines, f"{out.element.type} value = {value};", f"if ({test}) {sweep.store(out, 'value')}"]


def automaton(sweep: Sweep, cells: Buffer, out: Buffer, reach: list[range]) -> Lines:
    choose = sweep.program.choose
    box = [offsets for offsets in itertools.product(*reach) if any(offsets)]
    shapes = {"box": 4 * (len(box) <= 8), "star": 1.5, "box loops": 1.5 * (len(box) <= 26)}
    shape = choose.pick("neighbours", shapes)
    offsets = [offset for offset in star(reach) if any(offset)] if shape == "star" else box
    lines = [f"int me = {sweep.read(cells).text};"]
    if shape == "box loops":
        lines += ["int n = -me;", *loops_over(reach, [f"n += {sweep.read(cells, reach).text};"])]
    else:
        lines.append(f"int n = {' + '.join(sweep.read(cells, offset).text for offset in offsets) or 0};")
    # With other numbers of neighbours, the rules of life would soon leave nothing to compare.
    rule = RULES[choose.pick("rule", {name: "life" not in name or 4 <= len(offsets) <= 12 for name in RULES})]
    return [*lines, sweep.store(out, rule.format(count=len(offsets)))]
