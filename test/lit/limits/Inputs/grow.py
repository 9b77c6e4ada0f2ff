"""Prints kernels that are large in one way each. The arguments are pairs, such as `radius 80`."""

import sys


def kernel(name: str, body: str) -> str:
    return f"""__global__ void {name}([[maps::window]] const float *in, [[maps::injective]] float *out, int w, int h) {{
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x >= w || y >= h) return;
  float sum = 0;
  {body}
  out[y * w + x] = sum;
}}"""


def tap(dx: object, dy: object) -> str:
    return f"in[min(max(y + {dy}, 0), h - 1) * w + min(max(x + {dx}, 0), w - 1)]"


def grow(way: str, size: int) -> str:
    name, steps = f"{way}{size}", range(size)
    if way == "helpers":
        chain = [f"__device__ int {name}_{n + 1}(int x) {{ return {name}_{n}(x); }}" for n in steps]
        first = f"__device__ int {name}_0(int x) {{ return x; }}"
        return "\n".join([first, *chain, kernel(name, f"sum = in[y * w + {name}_{size}(x)];")])
    if way == "doubling":
        chain = [f"__device__ float {name}_{n + 1}(float v) {{ return {name}_{n}({name}_{n}(v)); }}" for n in steps]
        first = f"__device__ float {name}_0(float v) {{ return v + 1; }}"
        return "\n".join([first, *chain, kernel(name, f"sum = {name}_{size}(in[y * w + x]);")])
    box = f"for (int j = -{size}; j <= {size}; ++j) for (int i = -{size}; i <= {size}; ++i)"
    bodies = {
        "radius": f"{box} sum += {tap('i', 'j')};",
        "taps": "".join(f"sum += {tap(n % 31 - 15, n // 31 - 15)};\n" for n in steps),
        "terms": "sum = " + " + ".join(f"in[y * w + x + {n % 9}]" for n in steps) + ";",
        "loops": "".join(f"for (int i{n} = 0; i{n} < w % 3; ++i{n}) " for n in steps) + "sum += in[y * w + x];",
        "fixedLoops": "".join(f"for (int i{n} = 0; i{n} < 4; ++i{n}) " for n in steps) + "sum += in[y * w + x + i0];",
        "branches": "".join(f"if (in[y * w + x] < {n}) sum = in[y * w + x + {n % 9}]; else " for n in steps) + ";",
        "exits": "".join(f"if (in[y * w + x + {n % 9}] == {n}) return;\n" for n in steps) + "sum = in[y * w + x];",
        "clamps": "int u = x;" + "u = min(max(u + 1, 0), w - 1); u = max(u - 1, 0);" * size + "sum = in[y * w + u];",
        "choices": "int u = x;" + "".join(f"if (sum < {n}) u = u + 1;" for n in steps) + "sum = in[y * w + u];",
    }
    return kernel(name, bodies[way])


for way, size in zip(sys.argv[1::2], sys.argv[2::2], strict=True):
    print(grow(way, int(size)))
