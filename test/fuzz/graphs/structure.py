"""A graph in one of the layouts that people use, and the loop over a row's edges."""

from choices import Choices
from text import Lines, block

LENGTHS = {
    "even": "27",
    "short": "random() % 6",
    "uneven": "random() % 40",
    "powers of two": "16",
    "long": "60 + random() % 150",
    "mostly empty": "random() % 20 ? 0 : random() % 300",
    "hubs": "row == n / 2 ? 5000 : random() % 50 ? random() % 9 : random() % 2500",
}
TARGETS = {
    "near": "(row + random() % 9) % nodes",
    "anywhere": "random() % nodes",
    "some far": "random() % 400 ? row : random() % nodes",
}


class Structure:
    """The host makes `from` and `to`, the ends of each row's edges, and `target` for each edge."""

    def __init__(self, choose: Choices, claim: str) -> None:
        self._choose = choose
        self.layout = choose.pick("layout", {"csr": 5, "ranges": 1.5, "degrees": 1, "table": 2})
        self._offset = choose.pick("offsets", {"int": 4, "unsigned": 1, "long long": 1, "size_t": 1})
        self._index = choose.pick("indices", {"int": 5, "unsigned": 1, "long long": 1, "struct": 1})
        self._claim = f"[[maps::{claim}]]"
        self._width = choose.numbers("width").choice([1, 4, 6, 16, 27, 70, 300])
        self._sentinel = choose.pick("sentinel", {"continue": 2, "break": 1, "test": 1})
        self.has_plain_indices = self._index == "int" and self.layout == "csr"

    @property
    def definitions(self) -> Lines:
        link = "struct Link { float weight; int to, mark; };"
        end = f"__device__ {self._offset} endOf(const {self._offset} *ends, int row) {{ return ends[row]; }}"
        return [link] * (self._index == "struct") + [end]

    def _element(self) -> str:
        return "Link" if self._index == "struct" else self._index

    @property
    def parameters(self) -> list[str]:
        arrays = [f"{self._offset} *begins", f"{self._offset} *ends", f"{self._element()} *links"]
        return [f"{self._claim} const {array}" for array in arrays] + ["int width"]

    arguments = ("begins", "ends", "links", "width")

    def loop(self, step: Lines, name: str = "loop") -> Lines:
        """`step` has the edge's number `e` and the node `node` that it leads to."""
        choose, offset = self._choose, self._offset
        member = ".to" * (self._index == "struct")
        step = [f"const int node = links[e]{member};", *step]
        if self.layout == "table":
            width = choose.pick("width_is", {"width": 1, str(self._width): 1})
            test = f" && int(links[({offset})row * {width} + k]{member}) >= 0" * (self._sentinel == "test")
            step[1:1] = [f"if (node < 0) {self._sentinel};"] * (not test)
            start = f"const {offset} e = ({offset})row * {width} + k;"
            return block(f"for (int k = 0; k < {width}{test}; ++k)", [start, *step])
        if self.layout == "degrees":
            return block("for (int k = 0; k < ends[row]; ++k)", [f"const {offset} e = begins[row] + k;", *step])
        end = "begins[row + 1]" if self.layout == "csr" else "ends[row]"
        form = choose.pick(name, {"<": 4, "!=": 1, "<=": 1, "while": 1, "pointer": 1, "helper": 1, "backwards": 0.3})
        heads = {
            "<": f"for ({offset} e = begins[row]; e < {end}; ++e)",
            "!=": f"for ({offset} e = begins[row], end = {end}; e != end; e += 1)",
            "<=": f"for (long long e = begins[row]; e <= (long long){end} - 1; e++)",
            "helper": f"for ({offset} e = begins[row]; endOf(ends, row) > e; ++e)",
            "backwards": f"for (long long e = (long long){end} - 1; e >= (long long)begins[row]; --e)",
        }
        if form == "while":
            inner = block(f"while (next < {end})", [f"const {offset} e = next++;", *step])
            return block("", [f"{offset} next = begins[row];", *inner])
        if form == "pointer":
            head = f"for (auto *link = links + begins[row], *last = links + {end}; link < last; ++link)"
            return block(head, ["const auto e = link - links;", f"const int node = link[0]{member};", *step[1:]])
        return block(heads[form], step)

    def host(self) -> Lines:
        """Needs `n` rows and `nodes` nodes, and defines `edges`. An edge that no row has leads far outside."""
        choose = self._choose
        length = LENGTHS[choose.pick("lengths", dict.fromkeys(LENGTHS, 1))]
        target = TARGETS[choose.pick("targets", dict.fromkeys(TARGETS, 1))]
        row = ["from[row] = target.size();", f"int length = {length};"]
        if self.layout == "table":
            row.append("length = std::min(length, width);")
        row += [f"while (length--) target.push_back({target});", "to[row] = target.size();"]
        if self.layout == "table":
            spare = "-1" if self._sentinel == "continue" else "target.size() == to[row] ? -1 : 1 << 28"
            row.append(f"while (target.size() < from[row] + width) target.push_back({spare});")
        elif self.layout != "csr":
            row.append("if (random() % 4 == 0) target.resize(target.size() + random() % 50, 1 << 28);")
        if self.layout == "degrees":
            row.append("to[row] -= from[row];")
        backwards = self.layout == "ranges" and choose.chance("rows_backwards", 0.3)
        head = "for (int row = n; row--;)" if backwards else "for (int row = 0; row < n; ++row)"
        element = "Link{0.5f, node, 1}" if self._index == "struct" else "node"
        skew = choose.pick("skew", {0: 3, 1: 1, 3: 1})
        return [
            f"const int width = {self._width};",
            f"std::minstd_rand random({choose.case.seed + 1});",
            f"std::vector<{self._offset}> from(n + 1), to(n);",
            "std::vector<int> target;",
            *block(head, row),
            "const int edges = from[n] = target.size();",
            f"std::vector<{self._element()}> elements(edges);",
            f"for (int e = 0, node; e < edges; ++e) node = target[e], elements[e] = {element};",
            'auto *begins = fuzz::upload(arena, "begins", from, 0), *ends = fuzz::upload(arena, "ends", to, 0);',
            f'auto *links = fuzz::upload(arena, "links", elements, {skew});',
        ]
