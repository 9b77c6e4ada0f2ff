// The host's side of a float product that runs as products of bytes; see <maps/device/sliced.h>.
#pragma once

#include "maps/launch/staging.h"

#include <cuda_runtime_api.h>

namespace maps::sliced {

inline constexpr int slices = 3;

/// What the sums need to know of a row of the left factor or a column of the right one.
struct Scale {
  /// What 1 stands for in the middle slice.
  double unit;
  /// The geometric mean of its magnitudes and the mean of their squares, with the slices' range taken as 1.
  float typical, energy;
  /// The first two slices hold all of it.
  bool exact;
};

struct Factor {
  /// Its first element, and the bytes to the next line and to the next step.
  const char *origin;
  Index line, step;
  int lines;
  /// For each line, its slices one after another. Those of the right factor are in reverse order.
  signed char *digits;
  Scale *scales;
};

struct Product {
  Factor rows, columns;
  int steps, paddedSteps;
  /// A plane for each sum of slice numbers; null where the product is not sliced. Distances count elements.
  int *sums;
  Index pitch, plane;
};

/// The memory for one launch, which it gives back in the order of the stream.
class Workspace {
public:
  /// Gets none where the product is small, the stream is being captured, or memory or cuBLAS is missing.
  Workspace(const StagedPlan &plan, cudaStream_t stream);
  Workspace(const Workspace &) = delete;
  Workspace &operator=(const Workspace &) = delete;
  ~Workspace();

  const Product &product() const { return product_; }
  /// Under MAPS_SCHEDULE=tiled, a plain kernel stands in for cuBLAS, with the same results.
  bool hasLibrary() const { return library_ != nullptr; }
  /// Fills in the sums from the digits, with cuBLAS.
  bool multiply() const;

private:
  Product product_{};
  cudaStream_t stream_;
  void *library_ = nullptr;
};

} // namespace maps::sliced
