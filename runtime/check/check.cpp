#include "check/check.h"

#include "check/copies.h"
#include "check/report.h"
#include "check/scratch.h"
#include "relaxed_capture.h"

#include <algorithm>
#include <cmath>
#include <cstring>

namespace maps::check {
namespace {

template <class T> bool isNan(const unsigned char *bytes) {
  T value;
  std::memcpy(&value, bytes, sizeof value);
  return std::isnan(value);
}

/// Which NaN an operation gives depends on the order of its operands, which is the compiler's to choose.
bool isNan(const unsigned char *bytes, const Use &store) {
  return store.isFloat && (store.bytes == sizeof(float) ? isNan<float>(bytes) : isNan<double>(bytes));
}

class Check {
public:
  Check(const runtime::Target &target, const Config &config, void **arguments)
      : target_(target), config_(config), arguments_(arguments), audit_(target.generated->audit()),
        workspace_(config.stream), copies_(audit_, arguments, workspace_),
        report_{*target.site,
                *target.generated,
                config,
                {},
                target.generated->bind(config, arguments)->footprint().domain} {
    watch_ = {Pass::Describe,
              workspace_.upload(audit_.uses),
              workspace_.upload(copies_.arrays()),
              workspace_.allocate<Frame>(audit_.frames),
              static_cast<int>(audit_.pointers.size()),
              audit_.frames,
              copies_.grain(),
              report_.domain,
              workspace_.upload(std::vector<Faults>(1))};
  }

  void runSource() {
    require([&] { return audit_.launch(config_, arguments_, watch_); });
    report_.arrays = workspace_.download(watch_.arrays, audit_.pointers.size());
    audit(Pass::RecordWriters);
    recordWrites(audit_, copies_, workspace_);
    audit(Pass::TestThreads);
    if (audit_.originalFuses())
      warn(*target_.site, "nvcc may round the original differently, so --check compares with mapsc's reading of it; "
                          "compile with --fmad=false");
    else
      copies_.run([&] {
        return cudaLaunchKernel(target_.original, config_.grid, config_.block, arguments_, config_.sharedBytes,
                                config_.stream);
      });
    expected_ = copies_.contents();
    if (audit_.frames != 0 && !watch_.domain.empty()) audit(Pass::TestPoints);
  }

  void compare() {
    if (!audit_.repeats) return;
    for (std::size_t index = 0; index < expected_.size(); ++index) {
      const Copy &copy = copies_.all()[index];
      const Bytes &expected = expected_[index], found = workspace_.download(copy.original, expected.size());
      if (found == expected) continue;
      const std::vector<Writer> writers = workspace_.download(copy.writers, expected.size() / copies_.grain() + 1);
      const auto begin = reinterpret_cast<std::uintptr_t>(copy.copy);
      for (std::size_t at = 0; at < expected.size(); ++at) {
        if (found[at] == expected[at]) continue;
        const Writer writer = writers[at / copies_.grain()];
        const Use *store = writer == noWriter ? nullptr : &audit_.uses[writer & ((1U << useBits) - 1)];
        const std::size_t first = store ? at - (begin + at) % store->bytes : at;
        if (store && isNan(&expected[first], *store) && isNan(&found[first], *store)) continue;
        // The original's sums depend on the order of its atomics.
        if (store && store->atomic && store->isFloat) continue;
        // Another stream may be writing another part of the allocation.
        if (!store && expected[at] == copy.before[at] && undisturbed()[index][at] == expected[at]) continue;
        report_.difference(begin + first, store, &expected[first], &found[first]);
      }
    }
  }

private:
  void audit(Pass pass) {
    watch_.pass = pass;
    copies_.run([&] { return audit_.launch(config_, arguments_, watch_); });
    const unsigned count = std::min(workspace_.download(&watch_.faults->count, 1).front(), Faults::capacity);
    if (count != 0)
      report_.fault(std::ranges::min(workspace_.download(+watch_.faults->found, count), {}, &Fault::culprit));
  }

  /// What the generated code makes of copies, which nothing else can write.
  const std::vector<Bytes> &undisturbed() {
    if (!undisturbed_.empty()) return undisturbed_;
    copies_.run([&] {
      target_.generated->run(config_, arguments_);
      return cudaPeekAtLastError();
    });
    return undisturbed_ = copies_.contents();
  }

  const runtime::Target &target_;
  const Config &config_;
  void **arguments_;
  const Audit &audit_;
  Workspace workspace_;
  Copies copies_;
  Report report_;
  Watch watch_{};
  std::vector<Bytes> expected_, undisturbed_;
};

} // namespace

void checkLaunch(const runtime::Target &target, const Config &config, void **arguments,
                 const std::function<void()> &launch) {
  const runtime::RelaxedCapture relaxed;
  bool launched = false;
  try {
    cudaStreamCaptureStatus capture = cudaStreamCaptureStatusNone;
    require([&] { return cudaStreamIsCapturing(config.stream, &capture); });
    if (capture != cudaStreamCaptureStatusNone) throw Unchecked{"its stream is being captured"};
    Check check(target, config, arguments);
    check.runSource();
    launched = true;
    launch();
    check.compare();
  } catch (const Unchecked &unchecked) {
    warn(*target.site,
         std::string("this launch of '") + target.generated->name + "' is not checked: " + unchecked.reason);
  }
  if (!launched) launch();
}

} // namespace maps::check
