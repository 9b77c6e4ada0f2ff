"""What a kernel does at one point: it folds the window's taps, and stores the result."""

import itertools
import math

from addresses import Layout, Reader
from edges import Tap, tap_at
from plan import Plan
from text import Lines, block, group, minus, plus


class Body:
    def __init__(self, plan: Plan) -> None:
        self.plan, self.element = plan, plan.element
        choose, ordered = plan.choose, not plan.element.has_operators
        self.moving = [axis for axis in plan.axes if axis.before or axis.after]
        self.offsets = self._list_offsets()
        fixed = plan.radius_from != "argument" and len(self.offsets) <= 27
        self.fold = choose.pick(
            "fold", {"sum": 7, "max": ordered, "differences": ordered, "local array": ordered and fixed}
        )
        self.weights = choose.pick("weights", {"literals": 3, "__constant__": 1.5, "table": 1})
        self.store = choose.pick("store", {"plain": 8, "own cell": 1.5, "depends on data": ordered})
        self.second_input = choose.chance("second_input", 0.2)
        self.second_output = choose.chance("second_output", 0.15)
        self.profile = choose.pick("lower_rank", {"": 8} | {axis.name: plan.rank > 1 for axis in plan.axes})
        self.sums = [f"sum{lane[1:].upper()}" for lane in self.element.lanes]
        self.numbers = choose.numbers("literals")

    def _list_offsets(self) -> list[tuple[int, ...]]:
        box = list(itertools.product(*(range(-axis.before, axis.after + 1) for axis in self.plan.axes)))
        if self.plan.taps == "scattered":
            return self.plan.choose.numbers("offsets").sample(box, min(len(box), 6))
        return box if self.plan.taps == "box loops" else [o for o in box if sum(map(bool, o)) <= 1]

    def _literal(self) -> str:
        return self.element.literal(self.numbers.choice([-1, 1]) * self.numbers.uniform(0.15, 1))

    def _weight(self, number: str) -> str:
        return self._literal() if self.weights == "literals" else f"weights[{number}]"

    def _use(self, tap: Tap, number: str) -> Lines:
        weight = self._weight(number)
        if tap.mask:
            weight = f"({weight} * ({tap.mask}))"
        lines = [*tap.setup, f"{self.element.type} v = {tap.value};"]
        for total, v, own in zip(self.sums, self.element.unpack("v"), self.element.unpack("own"), strict=True):
            lines.append(
                {
                    "sum": f"{total} += {v} * {weight};",
                    "max": f"if ({v} * {weight} > {total}) {total} = {v} * {weight};",
                    "differences": f"{total} += ({v} > {own} ? {v} - {own} : {own} - {v}) * {weight};",
                    "local array": f"{total}s[{number}] = {v} * {weight};",
                }[self.fold]
            )
        return block(f"if ({tap.condition})" if tap.condition else "", lines)

    def _box_loops(self, reader: Reader) -> Lines:
        plan, number = self.plan, "0"
        for axis in reversed(self.moving):
            before, after = plan.distance(axis.before), plan.distance(axis.after)
            place = plus(f"d{axis.name}", before)
            number = place if number == "0" else f"{group(number)} * ({before} + {after} + 1) + {place}"
        lines = self._use(tap_at(reader, [f"d{a.name}" if a in self.moving else "0" for a in plan.axes]), number)
        pragma = ["#pragma unroll"] * plan.choose.chance("pragma_unroll", 0.3)
        for axis in self.moving:
            d, before, after = f"d{axis.name}", plan.distance(axis.before), plan.distance(axis.after)
            lines = pragma + block(f"for (int {d} = -{before}; {d} <= {after}; ++{d})", lines)
        return lines

    def _star_loop(self, reader: Reader) -> Lines:
        plan, arms = self.plan, []
        for number, (moving, sign) in enumerate(itertools.product(self.moving, ["-k", "k"]), 1):
            tap = tap_at(reader, [sign if axis is moving else "0" for axis in plan.axes])
            arms += self._use(tap, f"(k - 1) * {2 * len(self.moving)} + {number}")
        centre = self._use(tap_at(reader, ["0"] * plan.rank), "0")
        return centre + block(f"for (int k = 1; k <= {plan.distance(plan.radius)}; ++k)", arms)

    def _written_out(self, reader: Reader) -> Lines:
        taps = [tap_at(reader, [str(step) for step in offsets]) for offsets in self.offsets]
        if self.fold == "sum" and len(self.sums) == 1 and not any(t.setup or t.condition or t.mask for t in taps):
            terms = [f"{self.element.unpack(tap.value)[0]} * {self._weight(str(n))}" for n, tap in enumerate(taps)]
            return [f"sum = {' + '.join(terms)};"]
        return [line for number, tap in enumerate(taps) for line in self._use(tap, str(number))]

    def _fold(self, reader: Reader) -> Lines:
        element, count = self.element, len(self.offsets)
        lines = [f"{element.arithmetic} {total} = {{}};" for total in self.sums]
        if self.fold == "local array":
            lines += [f"{element.arithmetic} {total}s[{count}] = {{}};" for total in self.sums]
        lines += {"box loops": self._box_loops, "star loop": self._star_loop}.get(self.plan.taps, self._written_out)(
            reader
        )
        for total in self.sums:
            if self.fold == "local array":
                left, right = f"{total}s[q]", f"{total}s[q + 1]"
                swap = block(f"if ({left} > {right})", [f"auto t = {left};", f"{left} = {right};", f"{right} = t;"])
                lines += block("for (int p = 0; p < 2; ++p)", block(f"for (int q = 0; q + 1 < {count} - p; ++q)", swap))
                lines.append(f"{total} = {total}s[{max(0, count - 2)}];")
            elif not element.is_integer:
                # Values must stay finite over a loop's steps, since the bits of a NaN are not promised.
                lines.append(f"{total} = {total} * {element.literal(1 / math.sqrt(count))};")
        return lines

    def _add(self, value: str) -> Lines:
        return [f"{s} += {v} * {self._literal()};" for s, v in zip(self.sums, self.element.unpack(value), strict=True)]

    def lines(self, reader: Reader, out: str) -> Lines:
        plan, element, layout = self.plan, self.element, Layout(self.plan, is_input=False)
        here = [axis.name for axis in plan.axes]
        place = [plus("x", str(int(plan.off_centre))), *here[1:]]
        target = layout.element(out, place, const="")

        lines = self._fold(reader)
        if self.second_input:
            lines += self._add(layout.element("extra", here))
        if self.profile:
            lines += [f"{total} = {total} * profile[{self.profile}];" for total in self.sums]
        if self.store == "own cell":
            lines += self._add(target)
        store = f"{target} = {element.pack(self.sums)};"
        lines.append(
            f"if ({self.sums[0]} > {element.literal(0.1)}) {store}" if self.store == "depends on data" else store
        )
        if self.second_output:
            lines.append(f"{layout.element('second', place, const='')} = {element.pack(self.sums[::-1])};")

        own = reader.layout.element(reader.array, [reader.layout.centre(axis) for axis in plan.axes])
        if plan.edge == "rim branch" and self.moving:
            rim = [f"{a.name} < {plan.distance(a.before)}" for a in self.moving if a.before]
            rim += [f"{a.name} >= {minus(plan.extent(a), plan.distance(a.after))}" for a in self.moving]
            lines = block(f"if ({' || '.join(rim)})", [f"{target} = {own};"]) + block("else", lines)
        lines = reader.prologue + [f"{element.type} own = {own};"] * (self.fold == "differences") + lines
        if plan.channels > 1:
            lines = block(f"for (int c = 0; c < {plan.channels}; ++c)", lines)
        if plan.mapping in ("parity", "red-black"):
            lines = block(f"if (({' + '.join(here)}) % 2 == colour)", lines)
        return lines
