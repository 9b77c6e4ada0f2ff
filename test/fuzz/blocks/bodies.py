"""What one point does: it folds a loop over swept arrays, or reads across its store."""

from choices import Choices
from text import Lines, block

from blocks.arrays import Array

LOOPS = {
    "for": (6, "for (int k = 0; k < nk; ++k)"),
    "unsigned": (1, "for (unsigned k = 0; k < nk; k++)"),
    "wide": (1, "for (size_t k = 0; k < nk; ++k)"),
    "backwards": (1, "for (int k = nk - 1; k >= 0; --k)"),
    "from one": (1, "for (int k = 1; k <= nk - 2; ++k)"),
    "by twos": (1, "for (int k = 0; k < nk; k += 2)"),
    "unequal": (0.2, "for (int k = 0; k != nk; ++k)"),
    "triangle": (0.3, "for (int k = 0; k < min(nk, int(x)); ++k)"),
}
FOLDS = {
    "product": (5, "$ += a * b;"),
    "min-plus": (2, "$ = a + b < $ ? a + b : $;"),
    "distance": (1, "$ += (a - b) * (a - b);"),
    "least and where": (1.5, "if (a * b < $) $ = a * b, where = k;"),
    "decay": (1, "$ = $ / 2 + a * b;"),
    "softened": (1, "$ += b * rsqrtf(float(a) * float(a) + softening);"),
    "counted": (0.7, "for (int turn = 0; turn < (int(a * 4) & 3); ++turn) $ += b;"),
    "first match": (0.3, "$ += b; if (a > b) break;"),
}
GUARDS = {"": 8, "k == x": 1.5, "(k + x) % 3 == 0": 0.7, "weights[k] < 0": 1, "k > x": 0.5}


class Body:
    def __init__(self, choose: Choices) -> None:
        self._choose = choose
        self.kind = choose.pick("kind", {"product": 4, "vector": 2, "pairs": 2, "transposition": 2.5})
        batched = choose.chance("batched", 0.2)
        self.axes = (["z", "y", "x"] if self.kind in ("product", "transposition") else ["y", "x"])[not batched :]
        self._batch, self._own = self.axes[: int(batched)], self.axes[int(batched) :]
        self.arrays: list[Array] = []
        self.lines = self._transposition() if self.kind == "transposition" else self._sweep()

    def _add(self, name: str, axes: list[str], claim: str, element: str = "") -> Array:
        self.arrays.append(Array.random(self._choose, name, axes, claim, element))
        return self.arrays[-1]

    def _transposition(self) -> Lines:
        choose = self._choose
        axes = [*self._batch, "x", "y"]
        if choose.chance("any_order", 0.5):
            axes = choose.numbers("order").sample(axes, len(axes))
        source = self._add("in", axes, "permutation")
        out = self._add("out", self.axes, "injective", source.element)
        mirrors = {axis: f"(n{axis} - 1 - {axis})" for axis in self.axes if choose.chance(f"mirror_{axis}", 0.15)}
        lines = [f"{out.cell()} = {source.cell(**mirrors)};"]
        if choose.chance("sum", 0.3 * (not source.element[-1].isdigit())):
            lines.append(f"{out.cell()} += {self._add('more', axes, 'permutation').value()};")
        return self._masked(lines)

    def _masked(self, lines: Lines) -> Lines:
        mask = self._choose.pick("mask", {"": 8, "data": 1, "triangle": len(self._own) > 1})
        if mask == "data":
            return block(f"if ({self._add('mask', self.axes, '', 'float').cell()} > 0)", lines)
        return block("if (x <= y)", lines) if mask else lines

    def _sweep(self) -> Lines:
        choose = self._choose
        nested = choose.chance("nested", 0.15)
        shared = self._batch * choose.chance("batch_of_both", 0.5) + ["c"] * nested
        if self.kind == "pairs":
            a, b = self._add("own", self.axes, ""), self._add("others", [*shared, "k"], "block")
        else:
            a = self._add("left", [*self._batch, self._own[0], "k"], "block")
            b = self._add("right", [*shared, "k", *self._own[1:]], "block")
        real = any(array.element.startswith(("float", "double")) for array in (a, b))
        number = choose.pick("number", {"float": 5, "double": 1, "int": 3 * (not real)})
        out = self._add("out", self.axes, "injective", number)
        in_memory = choose.chance("in_memory", 0.3)
        total = out.cell() if in_memory else "total"

        fold = choose.pick("fold", {name: weight for name, (weight, _) in FOLDS.items()})
        step = [f"{number} a = {a.value()}, b = {b.value()};", FOLDS[fold][1].replace("$", total)]
        if choose.chance("flag", 0.15):
            step.insert(1, f"if (flag > 1) b = {self._add('spare', b.axes[::-1], 'block', b.element).value()};")
        if skip := choose.pick("skip", GUARDS):
            step = [f"if ({skip}) continue;", *step]
            if "weights" in skip:
                self._add("weights", ["k"], "block", "float")
        if choose.chance("trace", 0.04):
            step.append(f"{self._add('trace', [*self.axes, 'k'], 'injective', number).cell()} = {total};")
        head = LOOPS[choose.pick("loop", {name: weight for name, (weight, _) in LOOPS.items()})][1]
        lines = block(head, step)
        if nested:
            lines = block("for (int c = 0; c < nc; ++c)", [*lines, f"{total} = {total} / 2 + c;"])
        if choose.chance("twice", 0.15):
            lines += block(LOOPS["for"][1], [f"{total} -= {b.value(c='0')};"])
        return self._finish(lines, out, in_memory, "where" in FOLDS[fold][1])

    def _finish(self, loops: Lines, out: Array, in_memory: bool, finds_place: bool) -> Lines:
        choose, cell = self._choose, out.cell()
        start, end = [f"{out.element} total = 1;"], [f"{cell} {'+' * choose.chance('update', 0.3)}= total;"]
        if in_memory:
            start, end = [f"{cell} = 2;"] * choose.chance("cleared", 0.5), []
        if finds_place:
            start.append("int where = -1;")
            end.append(f"{self._add('places', self.axes, 'injective', 'int').cell()} = where;")
        if choose.chance("store_outside_mask", 0.3):
            return start + self._masked(loops) + end
        return self._masked(start + loops + end)
