#include "check/check.h"

#include "check/copies.h"
#include "check/report.h"
#include "check/scratch.h"
#include "check/unordered.h"
#include "relaxed_capture.h"

#include <algorithm>
#include <cmath>

namespace maps::check {
namespace {

/// Whether two results of a floating-point store differ only as the order of operations may make them.
bool mayDiffer(const Use &store, double expected, double found) {
  // Which NaN an operation gives depends on the order of its operands, which is the compiler's to choose.
  if (std::isnan(expected) && std::isnan(found)) return true;
  // In a minimum or a maximum, the order of the threads decides between zeros, and whether a NaN stays.
  return store.atomic && !store.sums && !(expected < found || expected > found);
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
    // Where some slots pass a test and others fail it, the order of the threads decides what is stored.
    const unsigned outcomes = workspace_.download(&watch_.faults->outcomes, 1).front();
    if (!audit_.repeats || (outcomes & outcomes >> 1 & 0x55555555) != 0) return;
    for (std::size_t index = 0; index < expected_.size(); ++index)
      if (const Bytes found = workspace_.download(copies_.all()[index].original, expected_[index].size());
          found != expected_[index])
        compare(index, found);
  }

private:
  void compare(std::size_t index, const Bytes &found) {
    const Copy &copy = copies_.all()[index];
    const Bytes &expected = expected_[index];
    const std::size_t grain = copies_.grain(), pieces = expected.size() / grain + 1;
    const std::vector<Writer> writers = workspace_.download(copy.writers, pieces);
    const std::vector<Terms> terms = workspace_.download(copy.terms, copy.terms ? pieces : 0);
    const auto begin = reinterpret_cast<std::uintptr_t>(copy.copy);
    const auto list = std::ranges::find_if(
        audit_.uses, [&](const Use &use) { return use.listed && copies_.arrays()[use.array].begin == begin; });
    std::vector<std::size_t> slots;
    for (std::size_t at = 0; at < expected.size(); ++at) {
      const Writer writer = writers[at / grain];
      const Use *store = writer == noWriter ? nullptr : &audit_.uses[writer & ((1U << useBits) - 1)];
      // A thread may take more slots than it fills, so each run may fill others.
      if (list != audit_.uses.end() && (!store || store->listed)) {
        if ((at + 1) % grain == 0) slots.push_back(at + 1 - grain);
        continue;
      }
      if (found[at] == expected[at]) continue;
      const std::size_t first = store ? at - (begin + at) % store->bytes : at;
      if (store && store->isFloat) {
        const auto real = [&](const Bytes &bytes) { return realAt(&bytes[first], store->bytes); };
        if (mayDiffer(*store, real(expected), real(found)) ||
            (store->sums &&
             isFairSum(real(found), real(expected), real(copy.before), terms[first / grain], store->bytes)))
          continue;
      }
      // Another stream may be writing another part of the allocation.
      if (!store && expected[at] == copy.before[at] && undisturbed()[index][at] == expected[at]) continue;
      report_.difference(begin + first, store, &expected[first], &found[first]);
    }
    const int size = copies_.grain();
    if (const auto lost = firstUnmatched(slots, size, copy.before, expected, found))
      report_.unmatched(begin + *lost, *list, true);
    if (const auto extra = firstUnmatched(slots, size, copy.before, found, expected);
        extra && firstUnmatched(slots, size, copy.before, undisturbed()[index], expected))
      report_.unmatched(begin + *extra, *list, false);
  }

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
