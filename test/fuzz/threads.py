"""From threads to points: the kernel's ids and guards, and the launch that goes with them."""

import math

from plan import Axis, Plan
from text import Lines, block, group, minus, plus


class Threads:
    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self.hardware = "xyz"[: plan.rank]
        if plan.ids == "x on a slow axis":
            self.hardware = self.hardware[::-1]

    def _origin(self, axis: Axis) -> str:
        return self.plan.distance(axis.low) if self.plan.shifted else "0"

    def _end(self, axis: Axis) -> str:
        return minus(self.plan.extent(axis), self.plan.distance(axis.high))

    def _span(self, axis: Axis) -> int:
        """How many ids the axis needs."""
        return max(1, axis.size - axis.high - axis.low * self.plan.shifted)

    def _id(self, name: str) -> str:
        cast = f"({self.plan.index})" if self.plan.index in ("long long", "size_t") else ""
        return f"{cast}blockIdx.{name} * blockDim.{name} + threadIdx.{name}"

    def _raw_ids(self) -> list[str]:
        fits = self._span(self.plan.axes[0]) <= 1024
        return ["threadIdx.x", "blockIdx.x", "blockIdx.y"] if fits else ["blockIdx.x", "blockIdx.y", "blockIdx.z"]

    def around(self, body: Lines) -> Lines:
        """Runs `body` once for each point, with its coordinates in x, y and z."""
        return self._flat(body) if "flat" in self.plan.ids else self._by_axis(body)

    def _guard(self, body: Lines, bounded: list[Axis], leave: str) -> Lines:
        """`bounded` has the axes whose upper end needs no test."""
        plan = self.plan
        tests = [(a.name, ">=", "<", plan.distance(a.low)) for a in plan.axes if a.low and not plan.shifted]
        tests += [(a.name, "<", ">=", self._end(a)) for a in plan.axes if a not in bounded and plan.guarded]
        if not tests:
            return body
        if plan.choose.chance("enclosing_if", 0.4):
            return block(f"if ({' && '.join(f'{name} {holds} {bound}' for name, holds, _, bound in tests)})", body)
        return [f"if ({' || '.join(f'{name} {fails} {bound}' for name, _, fails, bound in tests)}) {leave};", *body]

    def _by_axis(self, body: Lines) -> Lines:
        plan = self.plan
        looped = {"grid-stride": plan.axes, "loop over the slowest axis": plan.axes[-1:]}.get(plan.ids, [])
        body = self._guard(body, looped, "continue" if looped else "return")
        ids = self._raw_ids() if plan.ids == "raw" else [self._id(name) for name in self.hardware]
        if plan.ids == "batch":
            ids[-1] = f"blockIdx.{self.hardware[-1]}"
        declarations = []
        for axis, name, own in zip(plan.axes, self.hardware, ids, strict=False):
            first, step = plus(own, self._origin(axis)), f"{axis.name} += gridDim.{name} * blockDim.{name}"
            if axis not in looped:
                declarations.append(f"{plan.index} {axis.name} = {first};")
                continue
            if plan.ids != "grid-stride":
                first, step = self._origin(axis), f"++{axis.name}"
            body = block(f"for ({plan.index} {axis.name} = {first}; {axis.name} < {self._end(axis)}; {step})", body)
        return declarations + body

    def _flat(self, body: Lines) -> Lines:
        plan = self.plan
        widths = [
            group(minus(self._end(axis), self._origin(axis))) if plan.shifted else plan.extent(axis)
            for axis in plan.axes
        ]
        split, rest = [], "i"
        for axis, width in zip(plan.axes, widths, strict=True):
            own = rest if axis is plan.axes[-1] else f"{rest} % {width}"
            split.append(f"{plan.index} {axis.name} = {plus(own, self._origin(axis))};")
            rest = f"{rest} / {width}"
        bounded = [axis for axis in plan.axes if plan.shifted or not axis.high]
        first, total = f"{plan.index} i = {self._id('x')}", " * ".join(widths)
        if plan.ids == "flat":
            return [f"{first};", f"if (i >= {total}) return;", *split, *self._guard(body, bounded, "return")]
        head = f"for ({first}; i < {total}; i += gridDim.x * blockDim.x)"
        return block(head, split + self._guard(body, bounded, "continue"))

    def launch(self) -> tuple[list[int], list[int]]:
        """The grid and the block."""
        plan = self.plan
        spans, threads = [self._span(axis) for axis in plan.axes], [axis.block for axis in plan.axes]
        if "flat" in plan.ids:
            spans, threads = [math.prod(spans if plan.shifted else [a.size for a in plan.axes])], [math.prod(threads)]
        elif plan.ids == "x on a slow axis":
            spans, threads = spans[::-1], threads[::-1]
        elif plan.ids == "loop over the slowest axis":
            spans, threads = spans[:-1], threads[:-1]
        elif plan.ids == "batch":
            threads[-1] = 1
        grid = [-(-span // count) for span, count in zip(spans, threads, strict=True)]
        if plan.ids == "raw":
            grid, threads = (spans[1:] or [1], spans[:1]) if "threadIdx.x" in self._raw_ids() else (spans, [1])

        numbers = plan.choose.numbers("grid")
        partial = 12 if "stride" in plan.ids else 1.2
        cover = plan.choose.pick("cover", {"whole": 8, "part": partial, "too many blocks": plan.guarded})
        if cover == "part":
            grid = [numbers.randint(1, count) for count in grid]
        elif cover == "too many blocks":
            grid = [count + numbers.randint(0, 2) for count in grid]
        return grid, threads
