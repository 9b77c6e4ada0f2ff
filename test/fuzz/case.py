"""One kernel and the host code that launches it."""

from choices import CaseId
from kernel import Array, Kernel
from plan import Plan
from sample import Sample
from text import Lines, block, commas

MACROS = ["NX", "NY", "NZ", "AT", "LAUNCH"]


class Case(Sample):
    def __init__(self, identity: CaseId, name: str) -> None:
        super().__init__(identity, name)
        choose = self._choose
        self._plan = plan = Plan(choose)
        self._kernel = kernel = Kernel(plan)
        self._launch = choose.pick(
            "launch",
            {"direct": 8, "macro": 1, "template": 1, "lambda": 1, "overload": 1, "default argument": 1}
            | {"stream": 1, "capture": 0.5},
        )
        self._streamed = self._launch in ("stream", "capture")
        can_swap = not plan.scaled and self._launch != "capture"
        self._loop = choose.pick("iterate", {"": 9} | dict.fromkeys(["std::swap", "temporary", "parity"], can_swap))

        definition = kernel.definition("stencil", ["int unused = 3"] * (self._launch == "default argument"))
        if self._launch == "overload":
            definition.append("__global__ void stencil(double *) {}")
        in_header = choose.pick("header", {"": 8, "helpers": 1, "kernel": 1})
        shared = {"": [], "helpers": kernel.declarations, "kernel": kernel.declarations + definition}[in_header]
        own = (kernel.declarations + definition)[len(shared) :] + self._host()

        includes = [
            plan.element.include,
            choose.pick("library", {"": 400, "thrust/fill.h": 1, "cub/warp/warp_scan.cuh": 1}),
        ]
        self.header = self._in_namespace(shared) if shared else []
        self.source = [
            self._title(),
            *(f"#include <{include}>" for include in includes if include),
            *[f'#include "{name}.h"'] * bool(shared),
            *self._in_namespace(own),
            *(f"#undef {macro}" for macro in MACROS if any(f"#define {macro}" in line for line in shared + own)),
        ]

    def _allocate(self, array: Array) -> str:
        # With no guard bytes, the CPU executor stops any access past either end.
        guard = 256 * self._choose.chance("guard_bytes", 0.7)
        skew = self._choose.numbers(f"skew {array.name}").randint(1, 7) * self._choose.chance("misaligned", 0.4)
        arguments = f"fuzz::Fill::{array.fill}, {array.bytes}, {guard + skew * array.alignment}, {guard}"
        return f'auto *{array.name} = ({array.pointee} *)arena.allocate("{array.name}", {arguments});'

    def _step(self, windows: list[str]) -> tuple[Lines, Lines]:
        """What the launch needs at namespace scope, and its statements."""
        plan, arguments = self._plan, self._kernel.arguments(windows)
        name = f"stencil<{plan.radius}>" if plan.radius_from == "template" else "stencil"
        launch = f"{name}<<<grid, block{', 0, stream' * self._streamed}>>>"
        before, lines = [], [f"{launch}({arguments});"]
        if self._launch == "macro":
            before = ["#define LAUNCH(kernel, ...) kernel<<<grid, block>>>(__VA_ARGS__)"]
            lines = [f"LAUNCH({name}, {arguments});"]
        elif self._launch == "template":
            before = block("template <class... A> void start(dim3 grid, dim3 block, A... a)", [f"{launch}(a...);"])
            lines = [f"start(grid, block, {arguments});"]
        elif self._launch == "lambda":
            lines = [f"[&] {{ {lines[0]} }}();"]
        if "colour" in self._kernel.scalars:
            lines = block(f"for (int colour = 0; colour < {1 + plan.in_place}; ++colour)", lines)
        return before, lines

    def _host(self) -> Lines:
        kernel, windows = self._kernel, [array.name for array in self._kernel.windows]
        swaps = len(windows) == 2
        if swaps and self._loop == "parity":
            windows = ["t % 2 ? out : in", "t % 2 ? in : out"]
        before, work = self._step(windows)
        if self._loop:
            swap = {"std::swap": ["std::swap(in, out);"], "temporary": ["auto *old = in;", "in = out;", "out = old;"]}
            steps = self._choose.pick("steps", {1: 1, 0: 0.3, 2: 2, 3: 2, 5: 2, 14: 2})
            work = block(
                f"[[maps::iterate]] for (int t = 0; t < {steps}; ++t)", work + swap.get(self._loop, []) * swaps
            )
        if self._launch == "capture":
            work = ["arena.beginCapture();", *work, "arena.launchCapture();"]
        elif self._choose.chance("twice", 0.9 if self._plan.extents == "__constant__" else 0.05):
            # A kernel learns what is in constant memory from a launch that has finished.
            work = block("for (int repeat = 0; repeat < 2; ++repeat)", [*work, "fuzz::check(cudaDeviceSynchronize());"])

        grid, threads = kernel.threads.launch()
        lines = kernel.setup + [self._allocate(array) for array in kernel.windows + kernel.others]
        lines.append(f"dim3 grid({commas(grid)}), block({commas(threads)});")
        lines += ["cudaStream_t stream = arena.stream();"] * self._streamed
        return before + block("void run(fuzz::Arena &arena)", lines + work)
