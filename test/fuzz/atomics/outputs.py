"""The arrays that a kernel updates by atomics. Each is fed from `int v`, in 0..510, and the point's index `i`."""

from dataclasses import dataclass, field

from choices import Choices
from text import Lines, block

TYPES = {"int": 4, "unsigned": 2, "unsigned long long": 1.5, "long long": 0.5, "float": 3, "double": 1.5}
FILLS = {"float": "Float", "double": "Double"}
JOINS = {
    "Add": "{} + {}",
    "Min": "min({}, {})",
    "Max": "max({}, {})",
    "And": "{} & {}",
    "Or": "{} | {}",
    "Xor": "{} ^ {}",
}
SWAP_LOOPS = {
    "do": "do {{ assumed = old; old = atomicCAS(bits, assumed, {bits}(f{best}(value, {real}(assumed)))); }} "
    "while (assumed != old);",
    "while": "while (value {beats} {real}(old)) old = atomicCAS(bits, assumed = old, {bits}(value));",
    "break": "for (;;) {{ assumed = old; if (!(value {beats} {real}(old))) break; "
    "if ((old = atomicCAS(bits, assumed, {bits}(value))) == assumed) break; }}",
}


@dataclass
class Output:
    """Its code, by where it goes: in the kernel around the thread's loop, and on the host around the launch."""

    parameters: list[str] = field(default_factory=list)
    arguments: list[str] = field(default_factory=list)
    helpers: Lines = field(default_factory=list)
    before: Lines = field(default_factory=list)
    each: Lines = field(default_factory=list)
    after: Lines = field(default_factory=list)
    setup: Lines = field(default_factory=list)
    finish: Lines = field(default_factory=list)

    def add_array(self, claim: str, element: str, name: str, count: int, zeroed: bool = False) -> None:
        self.parameters.append(f"{f'[[maps::{claim}]] ' if claim else ''}{element} *{name}")
        self.arguments.append(name)
        size = f"{count} * sizeof({element})"
        fill = FILLS.get(element, "Int")
        self.setup.append(f'auto *{name} = ({element} *)arena.allocate("{name}", fuzz::Fill::{fill}, {size}, 64, 32);')
        self.setup += [f"fuzz::check(cudaMemset({name}, 0, {size}));"] * zeroed


def _swap_loop(choose: Choices, name: str, element: str, operation: str) -> Lines:
    single = element == "float"
    word = "int" if single else "unsigned long long"
    loop = SWAP_LOOPS[choose.pick(f"{name}_loop", dict.fromkeys(SWAP_LOOPS, 1))].format(
        bits="__float_as_int" if single else "__double_as_longlong",
        real="__int_as_float" if single else "__longlong_as_double",
        best=operation.lower() + "f" * single,
        beats=">" if operation == "Max" else "<",
    )
    body = [f"auto *bits = ({word} *)cell;", f"{word} old = *bits, assumed;", loop]
    return block(f"__device__ void {name}Update({element} *cell, {element} value)", body)


def total(choose: Choices, name: str, loops: bool) -> Output:
    output = Output()
    element = choose.pick(f"{name}_type", TYPES)
    real, ordered = element in FILLS, element != "long long"
    operation = choose.pick(
        f"{name}_operation",
        {"Add": 4 * ordered, "Min": 1, "Max": 1} | dict.fromkeys(["And", "Or", "Xor"], 0.5 * (ordered and not real)),
    )
    update = f"atomic{operation}"
    if real and operation != "Add":
        update, output.helpers = f"{name}Update", _swap_loop(choose, name, element, operation)
    # Sums of these floats need no rounding, so the plain build's order does not show.
    value = f"({element})(v % 16 - 7) / 4" if real else f"({element})(v * 2654435 - i - 9999)"
    if real and operation != "Add":
        value = f"({element})(v * 31 - i + 0.5)"

    count = choose.pick(f"{name}_bins", {1: 4, 3: 1, 64: 1, 511: 1, 5000: 1, 70000: 0.7})
    place = choose.pick(
        f"{name}_place",
        {"last": count < 4, "data": count > 1, "hash": count > 1, "skewed": count > 1, "point": 0.5 * (count > 1)},
    )
    index = {
        "last": str(count - 1),
        "data": f"unsigned(v) % {count}",
        "hash": f"(v * 7919 + i) % {name}Count",
        "skewed": f"v % 8 ? {name}Count - 1 : i % {name}Count",
        "point": f"i / 300 % {count}",
    }[place]
    claim = choose.pick(
        f"{name}_claim",
        {f"reductive({name}Count)": 5, "reductive": 2, "reductive(2)": 0.5 * (place != "last"), "scatter": 1},
    )
    output.add_array(claim, element, name, count, zeroed=real and operation == "Add")
    output.parameters.append(f"int {name}Count")
    output.arguments.append(str(count))

    guard = choose.pick(f"{name}_guard", {"": 3, "if (v % 3 == 0) ": 1, "if (i % 5) ": 0.5, "if (v > 600) ": 0.3})
    if not (loops and place == "last" and choose.chance(f"{name}_in_register", 0.7)):
        output.each = [f"{guard}{update}({name} + ({index}), {value});"]
        return output
    own, join = f"{name}Own", JOINS[operation]
    start = choose.pick(f"{name}_start", {"~0" if operation == "And" else "0": 2, "77": 1})
    if operation in ("Min", "Max") and choose.chance(f"{name}_compares", 0.4):
        step = f"if ({value} {'>' if operation == 'Max' else '<'} {own}) {own} = {value};"
    else:
        step = f"{own} = {join.format(own, value)};"
    output.before, output.each = [f"{element} {own} = {start};"], [guard + step]
    output.after = [f"{update}({name} + {index}, {own});"]
    return output


def listing(choose: Choices, name: str, points: int, launches: int) -> Output:
    output = Output()
    amount = choose.pick(f"{name}_amount", {"1": 3, "v % 3": 1, "v % 11": 1})
    test = choose.pick(f"{name}_test", {"v % 4 == 0": 2, "true": 1, "v == 7": 1})
    counter = choose.pick(f"{name}_counter", {"int": 3, "unsigned": 1, "unsigned long long": 1})
    output.add_array("append", "int", name, 10 * points * launches + 1)
    output.add_array("append", counter, f"{name}End", 1, zeroed=True)
    fill = f"for (int k = 0; k < {amount}; ++k) {name}[slot + k] = i * 16 + k;"
    take = f"auto slot = atomicAdd({name}End, ({counter})({amount}));"
    output.each = block(f"if ({test})", [take, f"{name}[slot] = i;" if amount == "1" else fill])
    output.finish = block(
        "",
        [
            f"{counter} end = 0;",
            f"fuzz::check(cudaMemcpy(&end, {name}End, sizeof end, cudaMemcpyDeviceToHost));",
            "std::vector<int> list(end + 1);",
            f"fuzz::check(cudaMemcpy(list.data(), {name}, end * sizeof(int), cudaMemcpyDeviceToHost));",
            "std::sort(list.begin(), list.end() - 1);",
            f"fuzz::check(cudaMemcpy({name}, list.data(), end * sizeof(int), cudaMemcpyHostToDevice));",
        ],
    )
    return output
