#include "fuse/rotation.h"

#include "fuse/boxes.h"
#include "outlet.h"

#include <utility>

namespace maps::fuse {

using runtime::Launch;

namespace {

/// Whether the copy takes the kernel's output to every cell that a swap would read or write in the input.
bool copiesBack(const Scene &scene, const Role &kernel, const Role &copy, const Repetition &repetition) {
  if (kernel.form.aim != Aim::Grid || copy.hasRim()) return false;
  const Outline &outline = kernel.entry->outline;
  const std::int8_t input = kernel.slotOfView[repetition.stateView()],
                    output = kernel.slotOfView[outline.views.size() - 1];
  return copy.slotOfView[0] == output && copy.slotOfView[1] == input &&
         contains(copy.uses[input].dense, hull(scene.slots[input].cells, kernel.uses[output].written));
}

} // namespace

bool Rotation::start(std::span<Launch> launches, const Scene &scene, const Entry &kernel, const Entry &copy) {
  std::unique_ptr<Repetition> repetition = launches.front().target->generated->repeat(*launches.front().task);
  for (std::size_t launch = 0; launch < launches.size(); launch += 2)
    if (!repetition->matches(0, *launches[launch].task)) return false;
  if (scene.obstacle || !copiesBack(scene, *scene.roleOf(&kernel), *scene.roleOf(&copy), *repetition) ||
      prepare(*repetition))
    return false;
  repetition_ = std::move(repetition);
  kernel_ = launches.front().target->generated, copy_ = &copy.fusion->members[copy.member];
  depth_ = repetition_->depth(), swapped_ = false;
  waiting_.assign(std::make_move_iterator(launches.begin()), std::make_move_iterator(launches.end()));
  return true;
}

bool Rotation::take(Launch &launch) {
  if (!repetition_ || launch.stream != waiting_.front().stream) return false;
  const Kernel *kernel = launch.target->generated;
  if (waiting_.size() % 2
          ? kernel != copy_->kernel || !copy_->haveOneOutline(launch.task->stage(), waiting_[1].task->stage())
          : kernel != kernel_ || !repetition_->matches(swapped_, *launch.task))
    return false;
  waiting_.push_back(std::move(launch));
  if (std::ssize(waiting_) / 2 >= depth_ + 2) run(depth_);
  return true;
}

void Rotation::flush() {
  if (!repetition_) return;
  int steps = (static_cast<int>(waiting_.size()) - 1) / 2;
  steps -= (steps + swapped_) % 2;
  while (steps > 0) {
    const int depth = repetition_->depth(steps);
    run(depth);
    steps -= depth;
  }
  for (Launch &launch : std::exchange(waiting_, {})) runtime::issue(std::move(launch));
  repetition_.reset();
}

void Rotation::run(int steps) {
  Launch launch = waiting_.front().standingFor(repetition_->take(steps),
                                               std::span(waiting_).first(2 * static_cast<std::size_t>(steps)));
  waiting_.erase(waiting_.begin(), waiting_.begin() + 2 * static_cast<std::ptrdiff_t>(steps));
  swapped_ = !swapped_;
  runtime::issue(std::move(launch));
}

} // namespace maps::fuse
