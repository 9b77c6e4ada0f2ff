// A float product on tensor cores. Each row of the left factor and each column of the right one becomes 24-bit fixed
// point, in three slices of a byte. Slices i and j are multiplied where i + j < 3, and those sums are exact. So the
// error is that of the rounding and of the products left out, and the two lines' scales tell how large it is.
#pragma once

#include "maps/device/memory.h"
#include "maps/launch/slices.h"

namespace maps::sliced {

/// The largest value whose slices all fit a signed byte.
inline constexpr double largest = 0x7f7f7f;
/// In a geometric mean, magnitudes count as at least this power of two of their line's largest.
inline constexpr int floorExponent = -12;
/// A block has this many lines, and a thread takes a run of steps at a time.
inline constexpr int linesOfBlock = 8, threadsOfLine = 64, run = 8;

/// What a line's threads find together. They are integers, so that no order changes them.
struct Tally {
  unsigned most, finest, rough, logarithms, squares;
};

/// Calls visit(first, values) for a thread's runs of a line. Steps past its end are 0.
template <class Visit>
MAPS_DEVICE void forEachRun(const char *line, Index stride, int steps, int end, int thread, Visit visit) {
#pragma unroll 2
  for (int first = thread * run; first < end; first += threadsOfLine * run) {
    float values[run];
    const char *from = line + first * stride;
    if (stride == sizeof(float) && reinterpret_cast<Index>(line) % 16 == 0 && first + run <= steps) {
      const float4 low = at<float4>(from), high = at<float4>(from + 16);
      values[0] = low.x, values[1] = low.y, values[2] = low.z, values[3] = low.w;
      values[4] = high.x, values[5] = high.y, values[6] = high.z, values[7] = high.w;
    } else {
#pragma unroll
      for (int next = 0; next < run; ++next) values[next] = first + next < steps ? at<float>(from + next * stride) : 0;
    }
    visit(first, values);
  }
}

MAPS_DEVICE unsigned magnitudeBits(float value) { return __float_as_uint(value) & 0x7fffffff; }

/// `finest` is the biased exponent of the lowest bit that any element has, plus 23, and `rough` counts the
/// elements of over 16 bits. Returns 0 for a line that cannot be sliced.
MAPS_DEVICE double multiplierOf(const Tally &tally, int steps, bool &exact) {
  const unsigned most = tally.most;
  const int exponent = int(most >> 23);
  exact = most == 0;
  // Infinities, NaN, and magnitudes whose logarithms the bits do not give.
  if (exponent == 0xff || exponent + floorExponent < 1) return 0;
  const double peak = __uint_as_float(most);
  int shift = 22 + 127 - exponent;
  shift -= ldexp(peak, shift) > largest;
  // Values of few bits, whose sums the source may get exactly, must not be rounded.
  const int spareBits = int(tally.finest) - 23 - 127 + shift;
  exact = spareBits >= 8;
  return spareBits >= 0 || 2 * int(tally.rough) < steps ? ldexp(1.0, shift) : largest / peak;
}

template <class>
__global__ void __launch_bounds__(linesOfBlock *threadsOfLine, 2) slice(const __grid_constant__ Product product) {
  const unsigned columnBlocks = (product.columns.lines + linesOfBlock - 1) / linesOfBlock;
  const bool isRow = blockIdx.x >= columnBlocks;
  const Factor &factor = isRow ? product.rows : product.columns;
  const bool alongSteps = llabs(factor.step) < llabs(factor.line);
  const int own = alongSteps ? threadIdx.x / threadsOfLine : threadIdx.x % linesOfBlock;
  const int thread = alongSteps ? threadIdx.x % threadsOfLine : threadIdx.x / linesOfBlock;
  const int line = (blockIdx.x - (isRow ? columnBlocks : 0)) * linesOfBlock + own;
  const int steps = product.steps, end = line < factor.lines ? product.paddedSteps : 0;
  const char *from = factor.origin + line * factor.line;

  __shared__ Tally tallies[linesOfBlock];
  Tally &tally = tallies[own], mine{0, ~0u, 0, 0, 0};
  if (thread == 0) tally = mine;
  __syncthreads();
  forEachRun(from, factor.step, steps, end, thread, [&](int, const float *values) {
#pragma unroll
    for (int next = 0; next < run; ++next) {
      const unsigned bits = magnitudeBits(values[next]);
      mine.most = max(mine.most, bits), mine.rough += (bits & 0xff) != 0;
      if (bits) mine.finest = min(mine.finest, (bits >> 23) + __ffs(bits | 1 << 23) - 1);
    }
  });
  atomicMax(&tally.most, mine.most), atomicMin(&tally.finest, mine.finest), atomicAdd(&tally.rough, mine.rough);
  __syncthreads();

  bool exact;
  const unsigned most = tally.most;
  const double multiplier = multiplierOf(tally, steps, exact);
  signed char *digits = factor.digits + Index(line) * slices * product.paddedSteps;
  forEachRun(from, factor.step, steps, end, thread, [&](int first, const float *values) {
    unsigned words[slices][run / 4] = {};
#pragma unroll
    for (int next = 0; next < run; ++next) {
      // With 128 added to each, the signed digits are the bytes of one number.
      const int fixed = multiplier == 0 ? 0 : __double2int_rn(values[next] * multiplier);
      const unsigned bytes = (fixed + 0x808080) ^ 0x808080, top = (abs(fixed) >> 16) + 1;
#pragma unroll
      for (int digit = 0; digit < slices; ++digit)
        words[digit][next / 4] |= (bytes >> 8 * (slices - 1 - digit) & 0xff) << next % 4 * 8;
      if (first + next >= steps) continue;
      // A float's bits are its logarithm, to within 0.09.
      mine.logarithms += min(most - magnitudeBits(values[next]), -floorExponent << 23) >> 16;
      mine.squares += top * top;
    }
#pragma unroll
    for (int digit = 0; digit < slices; ++digit)
      at<uint2>(digits + (isRow ? digit : slices - 1 - digit) * product.paddedSteps + first) = {words[digit][0],
                                                                                                words[digit][1]};
  });
  atomicAdd(&tally.logarithms, mine.logarithms), atomicAdd(&tally.squares, mine.squares);
  __syncthreads();
  if (thread != 0 || end == 0) return;
  const float peak = multiplier == 0 ? 0 : float(__uint_as_float(most) * multiplier * 0x1p-23);
  factor.scales[line] = {multiplier == 0 ? 0 : 256 / multiplier,
                         peak * exp2f(tally.logarithms / (-128.f * steps) - 0.1f), tally.squares / (16384.f * steps),
                         exact};
}

/// What Workspace::multiply does, with one thread for each point.
template <class> __global__ void multiplyPlainly(const __grid_constant__ Product product) {
  const Index point = Index(blockIdx.x) * blockDim.x + threadIdx.x, length = product.paddedSteps;
  const Index row = point / product.columns.lines, column = point % product.columns.lines;
  if (row >= product.rows.lines) return;
  for (int group = 0; group < slices; ++group) {
    const signed char *left = product.rows.digits + row * slices * length;
    const signed char *right = product.columns.digits + ((column + 1) * slices - 1 - group) * length;
    int sum = 0;
    for (Index step = 0; step < (group + 1) * length; step += 16) {
      device::Registers<16> a, b;
      a.load(reinterpret_cast<const char *>(left + step)), b.load(reinterpret_cast<const char *>(right + step));
#pragma unroll
      for (int next = 0; next < 16; ++next) sum += a.get<signed char>(next) * b.get<signed char>(next);
    }
    product.sums[group * product.plane + row * product.pitch + column] = sum;
  }
}

/// Starts the kernels that fill in the workspace's sums. Returns false where there will be none. They are
/// templates so that only a file with a product has them.
template <class Float> bool startProduct(const Workspace &workspace, cudaStream_t stream) {
  const Product &product = workspace.product();
  if (!product.sums) return false;
  auto blocksOf = [](Index count, Index each) { return unsigned(ceilDiv(count, each)); };
  const Index rows = product.rows.lines, columns = product.columns.lines;
  slice<Float>
      <<<blocksOf(rows, linesOfBlock) + blocksOf(columns, linesOfBlock), linesOfBlock * threadsOfLine, 0, stream>>>(
          product);
  if (workspace.hasLibrary()) return workspace.multiply();
  multiplyPlainly<Float><<<blocksOf(rows * columns, 128), 128, 0, stream>>>(product);
  return true;
}

/// A floor under the root mean square of a sum's terms: the product of the geometric means.
MAPS_DEVICE float typicalTerm(const Scale &row, const Scale &column) {
  return fmaxf(row.typical * column.typical - 1.f / (1 << -floorExponent), 0);
}

/// Whether a sum's expected error is at most twice the source's. In units of 1e-8 * sqrt(steps) of the two ranges, the
/// products left out give 2.9, and each line's rounding 3.4 times the other's root mean square. The source's roundings
/// give 1.8 * sqrt(steps) times that of its terms, if its partial sums grow as those of random terms do.
MAPS_DEVICE bool isAccurate(const Scale &row, const Scale &column, int steps) {
  const float term = typicalTerm(row, column);
  const float own = 2.9f * 2.9f + 3.4f * 3.4f * (row.energy + column.energy);
  return (row.exact & column.exact) | (own <= 3.6f * 3.6f * steps * term * term);
}

/// Whether a sum, of which `top` is the first slices' part, is as large as over half of those of random terms are.
/// Where terms cancel as they come, partial sums stay small, and so does the source's error.
MAPS_DEVICE bool hasGrown(const Scale &row, const Scale &column, int steps, int top) {
  const float sum = top / 16384.f, term = typicalTerm(row, column);
  return (row.exact & column.exact) | (sum * sum >= 0.4f * steps * term * term);
}

MAPS_DEVICE const int *slicesAt(const Product &product, int row, int column) {
  return product.sums + row * product.pitch + column;
}

MAPS_DEVICE double sumAt(const Product &product, int row, int column) {
  const int *sums = slicesAt(product, row, column);
  const Index whole = (Index(sums[0]) * 256 + sums[product.plane]) * 256 + sums[2 * product.plane];
  return double(whole) * product.rows.scales[row].unit * product.columns.scales[column].unit;
}

} // namespace maps::sliced
