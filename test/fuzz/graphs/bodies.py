"""What a kernel does with a row's edges. It reads the floats `x` and `w` and the ints `v`."""

from dataclasses import dataclass, field

from text import Lines


@dataclass
class Body:
    before: Lines
    step: Lines
    after: Lines
    second_step: Lines = field(default_factory=list)
    """For another loop over the same edges."""
    reassociates: bool = False


SUM, STORE = ["float sum = x[row];"], ["y[row] = sum / 64;"]
BODIES = {
    "product": Body(SUM, ["sum += w[e] * x[node];"], STORE),
    "in memory": Body(["y[row] = 0;"], ["y[row] += w[e] * x[node] / 64;"], []),
    "in memory at times": Body([], ["if (w[e] > 0) y[row] = y[row] / 2 + x[node];"], []),
    # Whole numbers, so that no order rounds.
    "reassociated": Body(["float sum = -0.0f;"], ["sum += v[node] % 8;", "sum -= int(4 * w[e]);"], STORE, [], True),
    "integers": Body(
        ["int total = row, least = 200;", "unsigned bits = 0;"],
        ["total = total + v[node] + 1;", "least = min(least, v[node] + node % 7);", "if (w[e] < 0) bits ^= node;"],
        ["y[row] = (total + least + bits) % 1000 / 1024.0f;"],
    ),
    "maximum": Body(SUM, ["sum = fmaxf(sum, w[e] + x[node]);"], STORE),
    "best": Body(
        ["float best = -2;", "long long where = -1;"],
        ["if (x[node] > best) best = x[node], where = e;"],
        ["y[row] = where < 0 ? 0 : w[where];"],
    ),
    "diagonal": Body(
        ["float sum = 0, own = 1;"],
        ["if (node == row) { own = 2 + w[e]; continue; }", "sum += x[node] > 0 ? w[e] : x[node / 2];"],
        ["y[row] = sum / own / 64;"],
    ),
    "search": Body(["y[row] = 0;"], ["if (v[node] < 9) { y[row] = w[e]; return; }"], ["y[row] = 1;"]),
    "until large": Body(SUM, ["sum += x[node];", "if (sum > 2) break;"], STORE),
    "local array": Body(
        ["float sums[3] = {};"],
        ["for (int c = 0; c <= node % 3; ++c) sums[c] += x[node] * w[e];"],
        ["y[row] = (sums[row % 3] + sums[0]) / 64;"],
    ),
    "two passes": Body(
        ["float most = -1, sum = 0;"], ["most = fmaxf(most, x[node]);"], STORE, ["sum += sqrtf(most - x[node]) * w[e];"]
    ),
    "each edge": Body([], ["marks[e] += v[node] + row;"], []),
    "flags": Body([], ["if (w[e] > 0) marks[node] = 1;"], []),
    "push": Body([], ["atomicAdd(&marks[node], v[row]);"], ["y[row] = x[row];"]),
    "relax": Body([], ["if (v[row] < marks[node]) atomicMin(&marks[node], v[row]);"], []),
    "claim": Body([], ["if (atomicExch(&marks[node], -1) >= 0) list[atomicAdd(count, 1)] = node;"], []),
}
