"""One kernel with atomics, and the host code that launches it."""

from choices import CaseId
from sample import Sample
from text import Lines, block, commas

from atomics.outputs import Output, listing, total

INPUTS = {"int": "Int", "unsigned char": "Byte", "short": "Short"}
BLOCKS: dict[int, list[tuple[int, ...]]] = {
    1: [(256,), (96,), (1024,), (33,)],
    2: [(32, 8), (16, 16), (7, 3)],
    3: [(32, 4, 2), (8, 8, 1)],
}


class AtomicCase(Sample):
    def __init__(self, identity: CaseId, name: str) -> None:
        super().__init__(identity, name)
        choose = self._choose
        self._rank = rank = choose.pick("rank", {1: 3, 2: 3, 3: 1})
        numbers = choose.numbers("sizes")
        most = choose.pick("size", {"large": 5, "small": 1}) == "large"
        limits = [(70000,), (300, 90), (70, 20, 12)][rank - 1]
        self._extents = [numbers.randint(limit // 2, limit) if most else numbers.randint(1, 9) for limit in limits]
        if choose.chance("round_rows", 0.5):
            self._extents[0] = -(-self._extents[0] // 16) * 16
        self._points = 1
        for extent in self._extents:
            self._points *= extent
        self._loops = choose.chance("thread_loop", 0.5)
        self._launches = choose.pick("launches", {1: 3, 3: 1})
        self._input = choose.pick("input", dict.fromkeys(INPUTS, 1))

        self._outputs: list[Output] = []
        for number in range(choose.pick("outputs", {1: 3, 2: 2, 3: 1})):
            own = f"out{number}"
            is_list = choose.chance(f"{own}_list", 0.25)
            self._outputs.append(
                listing(choose, own, self._points, self._launches) if is_list else total(choose, own, self._loops)
            )
        if choose.chance("store", 0.25):
            store = Output(each=["next[i] = v + 1;"])
            store.add_array("injective", "int", "next", self._points)
            self._outputs.insert(numbers.randint(0, len(self._outputs)), store)

        includes = ["#include <algorithm>", "#include <vector>"]
        self.source = [self._title(), *includes, *self._in_namespace(self._kernel() + self._host())]

    def _gather(self, part: str) -> Lines:
        return [line for output in self._outputs for line in getattr(output, part)]

    def _kernel(self) -> Lines:
        choose, axes = self._choose, "xyz"[: self._rank]
        slowest = axes[-1]
        index = ["x", "y * nx + x", "(z * ny + y) * nx + x"][self._rank - 1]
        window = choose.pick("window", {"0": 3, "x > 0 ? in[i - 1] : 0": 1, "in[i - x + min(x + 2, nx - 1)]": 1})
        margin = choose.pick("margin", {0: 3, 1: 1})
        point = [f"int i = {index};", f"int v = in[i] + ({window});", *self._gather("each")]

        lines = [f"int {axis} = blockIdx.{axis} * blockDim.{axis} + threadIdx.{axis} + {margin};" for axis in axes]
        lines += [f"if ({axis} >= n{axis} - {margin}) return;" for axis in (axes[:-1] if self._loops else axes)]
        if self._loops:
            step = f"{slowest} += gridDim.{slowest} * blockDim.{slowest}"
            point = block(f"for (; {slowest} < n{slowest} - {margin}; {step})", point)
        parameters = [f"[[maps::window]] const {self._input} *in", *(f"int n{axis}" for axis in axes)]
        head = f"__global__ void gather({commas(parameters + self._gather('parameters'))})"
        return self._gather("helpers") + block(head, lines + self._gather("before") + point + self._gather("after"))

    def _host(self) -> Lines:
        choose = self._choose
        threads = choose.pick("block", dict.fromkeys(BLOCKS[self._rank], 1))
        grid = [-(-extent // size) for extent, size in zip(self._extents, threads, strict=True)]
        if self._loops or choose.chance("part_of_grid", 0.1):
            grid[-1] = choose.numbers("blocks").randint(1, 4)
        if choose.chance("extra_dimension", 0.05 * (self._rank < 3 and self._launches == 1)) and not self._gather(
            "finish"
        ):
            grid.append(2)

        skew = choose.pick("skew", {0: 3, 1: 1, 3: 1})
        size = f"sizeof({self._input})"
        allocate = (
            f'arena.allocate("in", fuzz::Fill::{INPUTS[self._input]}, {self._points} * {size}, {skew} * {size}, 0)'
        )
        lines = [f"auto *in = ({self._input} *){allocate};", *self._gather("setup")]
        way = choose.pick("launch", {"direct": 4, "stream": 1, "capture": 1})
        lines += ["cudaStream_t stream = arena.stream();"] * (way != "direct")
        arguments = commas(["in", *self._extents, *self._gather("arguments")])
        shape = f"dim3({commas(grid)}), dim3({commas(threads)}){', 0, stream' * (way != 'direct')}"
        work = [f"gather<<<{shape}>>>({arguments});"]
        if self._launches > 1:
            work = block(f"[[maps::iterate]] for (int t = 0; t < {self._launches}; ++t)", work)
        if way == "capture":
            work = ["arena.beginCapture();", *work, "arena.launchCapture();"]
        if self._gather("finish"):
            work += ["fuzz::check(cudaDeviceSynchronize());", *self._gather("finish")]
            work.append("fuzz::check(cudaDeviceSynchronize());")
        return block("void run(fuzz::Arena &arena)", lines + work)
