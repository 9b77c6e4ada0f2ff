"""One kernel that sweeps or transposes, and the host code that launches it."""

from choices import CaseId
from sample import Sample
from text import Lines, block, commas

from blocks.bodies import Body

# Sides that fill a tile or a chunk, fall just short of one, and pass one.
SIDES = [1, 2, 7, 31, 32, 33, 50, 63, 64, 65, 100, 127, 128, 130]
LINES = [*SIDES, 255, 500, 512, 513]
STEPS = [0, 1, 3, 15, 16, 17, 32, 33, 47, 64, 70, 130, 200, 520, 1030]
MOST_WORK = 400_000


class BlockCase(Sample):
    def __init__(self, identity: CaseId, name: str) -> None:
        super().__init__(identity, name)
        choose = self._choose
        self._body = body = Body(choose)
        self._sizes = sizes = self._pick_sizes()
        constant = choose.chance("constant_extents", 0.2)
        parameters = [array.parameter for array in body.arrays] + ["float softening", "int flag"]
        parameters += [f"int {extent}" for extent in sizes if not constant]
        lines, grid, threads = self._threads(body.lines)
        extents = [f"constexpr int {extent} = {size};" for extent, size in sizes.items()]
        kernel = block(f"__global__ void kernel({commas(parameters)})", lines)

        arguments = [array.name for array in body.arrays] + [choose.pick("softening", {"0.5f": 1, "1e-20f": 1})]
        arguments.append(choose.pick("flag_value", {"0": 1, "2": 1}))
        arguments += [str(size) for size in sizes.values() if not constant]
        work = [f"kernel<<<dim3({commas(grid)}), dim3({commas(threads)})>>>({commas(arguments)});"]
        if choose.chance("iterate", 0.15):
            work = block("[[maps::iterate]] for (int t = 0; t < 2; ++t)", work)
        host = [line for array in body.arrays for line in array.allocation(choose, sizes)] + work
        definitions = extents * constant + kernel + block("void run(fuzz::Arena &arena)", host)
        self.source = [self._title(), *self._in_namespace(definitions)]

    def _pick_sizes(self) -> dict[str, int]:
        numbers, body = self._choose.numbers("sizes"), self._body
        flat = body.kind in ("vector", "pairs")
        sizes = {"nx": numbers.choice(LINES if flat else SIDES), "ny": 3 if flat else numbers.choice(SIDES)}
        sizes |= {"nz": 2, "nc": numbers.choice([0, 1, 2, 3])}
        points = sizes["nx"] * sizes["ny"]
        return sizes | {"nk": numbers.choice([steps for steps in STEPS if steps * points <= MOST_WORK])}

    def _threads(self, lines: Lines) -> tuple[Lines, list[int], list[int]]:
        """Gives each axis to a dimension of the launch or to a loop."""
        choose, axes = self._choose, self._body.axes[::-1]
        if choose.chance("threads_across", 0.3 * (len(axes) > 1)):
            axes[:2] = axes[1::-1]
        ids = choose.pick("ids", {"int": 5, "unsigned": 1, "size_t": 1})
        style = choose.pick("threads", {"return": 4, "if": 3, "grid-stride": 1.5, "loop": len(axes) > 1})
        threads = choose.numbers("block").choice([[32, 4, 1], [16, 16, 1], [7, 3, 2]])[: len(axes) - (style == "loop")]
        grid = [-(-self._sizes[f"n{axis}"] // count) for axis, count in zip(axes, threads, strict=False)]
        if style == "loop":
            lines = block(f"for (int {axes[-1]} = 0; {axes[-1]} < n{axes[-1]}; ++{axes[-1]})", lines)
        for axis, dimension in zip(axes[: len(threads)], "xyz", strict=False):
            start = f"{ids} {axis} = blockIdx.{dimension} * blockDim.{dimension} + threadIdx.{dimension};"
            if style == "grid-stride":
                lines = block(
                    f"for ({start} {axis} < n{axis}; {axis} += gridDim.{dimension} * blockDim.{dimension})", lines
                )
            elif style == "if":
                lines = [start, *block(f"if ({axis} < n{axis})", lines)]
            else:
                lines = [start, f"if ({axis} >= n{axis}) return;", *lines]
        if style == "grid-stride":
            grid = [min(count, 2) for count in grid]
        return lines, grid, threads
