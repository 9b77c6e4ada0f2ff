// What the tests of fused passes share.
#pragma once

#include "../../kernels/Inputs/harness.h"

#define XY const int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y
#define WINDOW [[maps::window]] const
#define CELLS [[maps::injective]]

inline dim3 cover(int w, int h, int d = 1) { return dim3(up(w, block.x), up(h, block.y), d); }
