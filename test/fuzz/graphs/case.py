"""One kernel over the rows of a graph, and the host code that launches it."""

from choices import CaseId
from sample import Sample
from text import Lines, block, commas

from graphs.bodies import BODIES
from graphs.structure import Structure

ROWS = [1, 31, 33, 130, 300, 700]
SORT_LIST = [
    "std::vector<int> found(nodes);",
    "fuzz::check(cudaMemcpy(found.data(), list, nodes * sizeof(int), cudaMemcpyDeviceToHost));",
    "std::sort(found.begin(), found.end());",
    "fuzz::check(cudaMemcpy(list, found.data(), nodes * sizeof(int), cudaMemcpyHostToDevice));",
]
REWIRE = [
    "__global__ void rewire([[maps::injective]] int *links, int edges, int nodes) {",
    "  int e = blockIdx.x * blockDim.x + threadIdx.x;",
    "  if (e < edges) links[e] = (links[e] + nodes / 3) % nodes;",
    "}",
]


class GraphCase(Sample):
    def __init__(self, identity: CaseId, name: str) -> None:
        super().__init__(identity, name)
        choose = self._choose
        self._kind = choose.pick("body", dict.fromkeys(BODIES, 1) | {"product": 3})
        self._body = BODIES[self._kind]
        self._has_frontier = choose.chance("frontier", 0.25)
        self._claim = "traversal" if self._has_frontier else "adjacency"
        self._structure = Structure(choose, self._claim)
        self._steps = choose.pick("steps", {1: 3, 6: 2})
        self._rewires = choose.chance("rewire", 0.6 * (self._steps > 1 and self._structure.has_plain_indices))
        self._rows = choose.numbers("rows").choice(ROWS)
        lines = self._structure.definitions + REWIRE * self._rewires + self._kernel() + self._host()
        self.source = [self._title(), '#include "upload.h"', *self._in_namespace(lines)]

    def _kernel(self) -> Lines:
        choose, body, structure = self._choose, self._body, self._structure
        lines = structure.loop(body.step) + (structure.loop(body.second_step, "loop2") if body.second_step else [])
        if choose.chance("skipped_rows", 0.2):
            lines = block("if (v[row] % 3)", lines)
        lines = [f"const int row = {'frontier[i]' if self._has_frontier else 'i'};", *body.before, *lines, *body.after]
        start = "int i = blockIdx.x * blockDim.x + threadIdx.x;"
        self._threads = choose.pick("threads", {"return": 4, "if": 2, "grid-stride": 1})
        if self._threads == "grid-stride":
            lines = block(f"for ({start} i < n; i += gridDim.x * blockDim.x)", lines)
        else:
            lines = [start, *(block("if (i < n)", lines) if self._threads == "if" else ["if (i >= n) return;", *lines])]
        parameters = [f"[[maps::{self._claim}]] const {array}" for array in ("float *w", "float *x", "int *v")]
        parameters += ["const int *frontier", f"[[maps::{'scatter' if self._has_frontier else 'injective'}]] float *y"]
        parameters += ["[[maps::scatter]] int *marks", "[[maps::append]] int *list", "[[maps::append]] int *count"]
        head = f"__global__ void kernel({commas([*structure.parameters, *parameters, 'int n'])})"
        return block("[[maps::reassociate]] " * body.reassociates + head, lines)

    def _host(self) -> Lines:
        choose = self._choose
        nodes = choose.pick("nodes", {self._rows: 4, 70_000: 1})
        lines = [f"const int n = {self._rows}, nodes = {nodes};", *self._structure.host()]
        arrays = {"w": "edges + 1", "x": "nodes", "y": "nodes", "v": "nodes", "marks": "nodes + edges", "list": "nodes"}
        for name, count in arrays.items():
            element = "float" if name in "wxy" else "int"
            arguments = f'"{name}", fuzz::Fill::{element.title()}, 4 * ({count}), {4 * (name == "w")}, 0'
            lines.append(f"auto *{name} = ({element} *)arena.allocate({arguments});")
        lines += [
            "std::vector<int> order(n);",
            "for (int i = 0; i < n; ++i) order[i] = i, std::swap(order[i], order[random() % (i + 1)]);",
            'int *frontier = fuzz::upload(arena, "frontier", order, 0);',
            'int *count = fuzz::upload(arena, "count", std::vector<int>(1), 0);',
        ]
        threads = choose.pick("block", {128: 3, 96: 1, 33: 1})
        blocks = 2 if self._threads == "grid-stride" else -(-self._rows // threads)
        arguments = commas([*self._structure.arguments, "w, x, v, frontier, y, marks, list, count, n"])
        work = [f"kernel<<<{blocks}, {threads}>>>({arguments});"]
        work += ["if (t == 4) rewire<<<edges / 128 + 1, 128>>>(links, edges, nodes);"] * self._rewires
        if self._steps > 1:
            work = block(f"[[maps::iterate]] for (int t = 0; t < {self._steps}; ++t)", [*work, "std::swap(x, y);"])
        return block("void run(fuzz::Arena &arena)", lines + work + SORT_LIST * (self._kind == "claim"))
