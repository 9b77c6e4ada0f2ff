// Times the plain kernels, mapsc's build of them, NPP and a device copy, and checks mapsc's outputs.
// Usage: bench [regular expression that picks rows by name]
#include "kernels.h"
#include "measure.h"
#include "peer.h"

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <regex>
#include <string>
#include <vector>

namespace {

const std::vector<dim3> flatBlocks = {{32, 8}, {16, 16}, {64, 4}, {128, 2}, {32, 16}, {256, 1}};
const std::vector<dim3> deepBlocks = {{32, 4, 2}, {8, 8, 8}, {32, 8, 1}, {64, 2, 2}, {128, 2, 1}, {32, 4, 4}};
/// A plain loop's rate does not depend on its length, so a short one is timed.
constexpr int loopSteps = 200, plainSteps = 8;

struct Build : Kernels, Loops, Volumes {};
const Build plainBuild{plain::kernels(), plain::loops(), plain::volumes()},
    mapscBuild{translated::kernels(), translated::loops(), translated::volumes()};

template <class T> struct Workload {
  std::string name;
  int n, rank, steps;
  std::function<void(const Build &, T *a, T *b, dim3 block, int steps)> run;
  /// NPP's time, where it has the operation.
  std::function<double(T *a, T *b)> peer = nullptr;
  /// The grids in each buffer.
  int fields = 1;
};

template <class T> struct Buffers {
  DeviceArray<T> a, b;
  explicit Buffers(std::size_t count) : a(count), b(count) {
    a.randomise(1);
    b.randomise(2);
  }
};

class Table {
public:
  explicit Table(const char *filter) : filter(filter) {}

  template <class T> void addThroughput(const Workload<T> &work) {
    std::string name = work.name + " " + std::to_string(work.n) + "^" + std::to_string(work.rank);
    if (!picks(name)) return;
    auto cells = static_cast<std::size_t>(std::pow(work.n, work.rank));
    const std::vector<dim3> &blocks = work.rank == 3 ? deepBlocks : flatBlocks;
    Buffers<T> buffers(cells * work.fields);
    T *a = buffers.a.data(), *b = buffers.b.data();

    Buffers<T> expected(cells * work.fields);
    work.run(plainBuild, expected.a.data(), expected.b.data(), blocks.front(), work.steps);
    work.run(mapscBuild, a, b, blocks.front(), work.steps);
    Agreement agreement = std::max(buffers.a.compare(expected.a), buffers.b.compare(expected.b));
    wrong += agreement == Agreement::Wrong;

    auto rate = [&](double milliseconds) { return static_cast<double>(cells) / milliseconds / 1e6; };
    auto rateOf = [&](const Build &kernels, dim3 block, int steps) {
      return steps * rate(millisecondsPerCall([&] { work.run(kernels, a, b, block, steps); }));
    };
    double mapsc = rateOf(mapscBuild, blocks.front(), work.steps), best = 0;
    for (dim3 block : blocks) best = std::max(best, rateOf(plainBuild, block, std::min(work.steps, plainSteps)));
    std::string peer = work.peer ? std::to_string(std::lround(rate(work.peer(a, b)))) : "-";
    double copy =
        rate(millisecondsPerCall([&] { check(cudaMemcpyAsync(b, a, cells * sizeof(T), cudaMemcpyDeviceToDevice)); }));

    const char *verdicts[] = {"equal", "close", "WRONG"};
    std::printf("%-22s %7.0f %7.0f %7s %7.0f %8.2fx %7.0f%%  %s\n", name.c_str(), best, mapsc, peer.c_str(), copy,
                mapsc / best, 100 * mapsc / copy, verdicts[static_cast<int>(agreement)]);
    std::fflush(stdout);
  }

  void addHostTime(int n) {
    std::string name = "host " + std::to_string(n) + "^2";
    if (!picks(name)) return;
    Buffers<float> buffers(static_cast<std::size_t>(n) * n);
    auto timeOf = [&](const Build &kernels) {
      return hostMicrosecondsPerCall(
          [&] { kernels.convolve(1, buffers.a.data(), buffers.b.data(), n, flatBlocks.front()); });
    };
    double plainTime = timeOf(plainBuild), mapscTime = timeOf(mapscBuild);
    std::printf("%-22s %7.2f %7.2f  microseconds a launch\n", name.c_str(), plainTime, mapscTime);
  }

  int exitStatus() const {
    if (rows == 0) std::fprintf(stderr, "bench: no row has such a name; try '7x7', 'jacobi' or '16384'\n");
    return rows == 0 || wrong > 0;
  }

private:
  bool picks(const std::string &name) {
    bool picked = std::regex_search(name, filter);
    rows += picked;
    return picked;
  }

  std::regex filter;
  int rows = 0, wrong = 0;
};

void addConvolutions(Table &table) {
  DeviceArray<float> taps(maxTaps);
  taps.randomise(3);
  float hostTaps[maxTaps];
  check(cudaMemcpy(hostTaps, taps.data(), sizeof hostTaps, cudaMemcpyDeviceToHost));
  check(plainBuild.setWeights(hostTaps));
  check(mapscBuild.setWeights(hostTaps));

  for (int n : {16384, 16383, 16386, 2048, 256})
    for (int radius : {1, 2, 3, 4, 6}) {
      std::string side = std::to_string(2 * radius + 1);
      table.addThroughput<float>(
          {side + "x" + side, n, 2, 1,
           [=](const Build &kernels, float *a, float *b, dim3 block, int) { kernels.convolve(radius, a, b, n, block); },
           [&](float *a, float *b) { return nppMilliseconds(radius, taps.data(), a, b, n); }});
    }
}

void addSevenPoint(Table &table) {
  for (int n : {512, 511, 514, 128})
    table.addThroughput<float>({"7-point", n, 3, 1, [=](const Build &kernels, float *a, float *b, dim3 block, int) {
                                  kernels.sevenPoint(a, b, n, block);
                                }});
}

template <class T, class Part>
void addLoop(Table &table, const char *name, Loop<T> Part::*loop, int rank, std::initializer_list<int> sides,
             int fields = 1) {
  for (int n : sides)
    table.addThroughput<T>(
        {name, n, rank, loopSteps,
         [=](const Build &build, T *a, T *b, dim3 block, int steps) { (build.*loop)(a, b, n, steps, block); }, nullptr,
         fields});
}

} // namespace

int main(int argc, char **argv) try {
  Table table(argc > 1 ? argv[1] : "");
  cudaDeviceProp device;
  check(cudaGetDeviceProperties(&device, 0));
  std::printf("%s; Gcell/s for each step, median of 9\n", device.name);
  std::printf("%-22s %7s %7s %7s %7s %9s %8s  %s\n", "", "plain", "mapsc", "NPP", "copy", "vs plain", "of copy",
              "outputs");
  addConvolutions(table);
  addSevenPoint(table);
  addLoop(table, "jacobi float", &Kernels::jacobiFloat, 2, {16384, 16386, 2048, 1024, 512, 256});
  addLoop(table, "jacobi double", &Kernels::jacobiDouble, 2, {16384, 2048, 256});
  addLoop(table, "7-point loop", &Kernels::sevenPointLoop, 3, {512, 128});
  addLoop(table, "life", &Loops::life, 2, {16384, 1024});
  addLoop(table, "fdtd", &Loops::fdtd, 2, {8192, 1024, 256}, 2);
  addLoop(table, "gray-scott", &Loops::grayScott, 2, {8192, 1024}, 2);
  addLoop(table, "red-black", &Loops::redBlack, 2, {8192, 1024});
  addLoop(table, "half-grid red-black", &Loops::halfGrid, 2, {8192, 1024});
  addLoop(table, "receivers", &Loops::receivers, 2, {8192, 1024});
  addLoop(table, "clamped mean", &Loops::clampedMean, 2, {8192, 1024});
  addLoop(table, "burgers", &Loops::burgers, 1, {1 << 26, 1 << 20});
  addLoop(table, "3-D leapfrog", &Volumes::leapfrog, 3, {400, 100});
  addLoop(table, "3-D shot", &Volumes::shot, 3, {400, 100}, 2);
  addLoop(table, "3-D box", &Volumes::box, 3, {400, 100});
  addLoop(table, "3-D clamped", &Volumes::clamped, 3, {400, 100});
  addLoop(table, "3-D periodic", &Volumes::periodic, 3, {400, 100});
  addLoop(table, "3-D fdtd", &Volumes::yee, 3, {300, 100}, 3);
  table.addHostTime(64);
  table.addHostTime(2048);
  return table.exitStatus();
} catch (const std::regex_error &error) {
  std::fprintf(stderr, "bench: '%s' is not a regular expression: %s\n", argv[1], error.what());
  return 2;
}
