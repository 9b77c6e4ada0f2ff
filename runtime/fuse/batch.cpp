#include "fuse/batch.h"

#include "fuse/boxes.h"

#include <cmath>

namespace maps::fuse {
namespace {

constexpr std::size_t mostRoles = 16;
/// The model is rough, so a pass must promise to take at most this share of the time.
constexpr double worthwhileShare = 0.85;
constexpr const char *noGain = "a pass would be no faster";

/// The launches in one step of the loop.
int periodOf(const Run &run) {
  int period = 1;
  for (int index = 1; index < run.size();)
    if (index < period || run[index].form.member == run[index - period].form.member)
      ++index;
    else
      index = ++period;
  return period;
}

} // namespace

class Cutter {
public:
  Cutter(Batcher &batcher, std::span<const Cue> cues, State state, Terms terms)
      : batcher_(batcher), cues_(cues), terms_(terms), state_(std::move(state)) {}

  Batch cut() {
    for (const std::size_t queued = cues_.size(); !cues_.empty();) {
      const auto [scene, length, obstacle] = longestRun();
      const bool closed = terms_.last || length < std::ssize(cues_);
      // More launches may join these.
      if (!closed && 2 * cues_.size() <= queued) break;
      if (scene != state_.scene) goHome();
      const std::size_t taken = batch_.steps.size();
      if (!scene)
        runAlone(1, obstacle);
      else if (!cutRun(*scene, length, closed, obstacle))
        break;
      for (Batch::Step &step : std::span(batch_.steps).subspan(taken))
        if (step.pass) step.obstacle = obstacle;
    }
    if (terms_.last) goHome();
    batch_.after = std::move(state_);
    return std::move(batch_);
  }

private:
  struct Prefix {
    const Scene *scene = nullptr;
    int length = 0;
    /// Why it is no longer.
    const char *obstacle = nullptr;
  };

  struct Choice {
    int end;
    Pass pass;
    Tilings tiling;
  };

  const char *obstacleIn(const Scene &scene) const {
    // Only the device with the user's buffer could follow an address that is in no cell.
    const auto mayStray = [&](const Role &role) {
      return role.form.aim == Aim::Scan && std::ranges::any_of(role.form.slotOfArray, [&](int slot) {
               return slot >= 0 && !scene.slots[slot].fillsAllocation();
             });
    };
    if (scene.obstacle || !terms_.split || std::ranges::none_of(scene.roles, mayStray)) return scene.obstacle;
    return "it is split, and a small launch in it may touch memory beside the grid";
  }

  /// The most launches, from the first, that have a scene.
  Prefix longestRun() {
    // Each entry, with the launch before which it first appears.
    std::vector<const Entry *> entries;
    std::vector<int> ends;
    int length = 0;
    for (const Cue &cue : cues_) {
      if (cue.entry->fusion != cues_.front().entry->fusion) break;
      if (std::ranges::find(entries, cue.entry) == entries.end()) {
        if (entries.size() == mostRoles) break;
        if (!entries.empty()) ends.push_back(length);
        entries.push_back(cue.entry);
      }
      ++length;
    }
    ends.push_back(length);
    if (state_.scene && std::ranges::all_of(entries, [&](const Entry *entry) { return state_.scene->roleOf(entry); }))
      return {state_.scene, length};
    if (const Scene &whole = batcher_.sceneOf(entries); !obstacleIn(whole)) return {&whole, length};

    Prefix prefix{.length = 1};
    for (std::size_t count = 1; count <= entries.size() && (!prefix.obstacle || prefix.obstacle == noGrid); ++count) {
      const Scene &scene = batcher_.sceneOf({entries.begin(), entries.begin() + static_cast<int>(count)});
      prefix.obstacle = obstacleIn(scene);
      if (!prefix.obstacle) prefix = {&scene, ends[count - 1]};
    }
    return prefix;
  }

  void take(Batch::Step step) {
    cues_ = cues_.subspan(step.launches);
    batch_.steps.push_back(std::move(step));
  }

  void runAlone(int launches, const char *obstacle) {
    take({.moves = {}, .launches = launches, .pass = {}, .obstacle = obstacle});
  }

  void goHome(std::vector<Move> moves) {
    if (!moves.empty()) take({.scene = state_.scene, .moves = std::move(moves), .pass = {}});
    state_ = {};
  }
  void goHome() { goHome(state_.scene ? Run(*state_.scene, {}).homeward(state_.away, 0) : std::vector<Move>()); }

  void takePass(Choice choice) {
    state_.away = choice.pass.after;
    const int launches = static_cast<int>(choice.pass.roles.size());
    std::vector<Move> moves = std::move(choice.pass.before);
    take({state_.scene, std::move(moves), launches,
          std::make_unique<Blueprint>(blueprintOf(*state_.scene, std::move(choice.pass), choice.tiling))});
  }

  std::optional<Choice> choose(const Run &run, int first, int end, const Away &away, bool last) {
    std::optional<Pass> pass = end - first <= longestPass ? run.pass(first, end, away, last) : std::nullopt;
    if (!pass || (!terms_.spares && pass->usesSpares())) return std::nullopt;
    const std::optional<Tilings> tiling = tile(*state_.scene, *pass, *machine_);
    return tiling ? std::optional(Choice{end, std::move(*pass), *tiling}) : std::nullopt;
  }

  double microsecondsAlone(const Run &run, int first, int end) const {
    double sum = 0;
    for (int launch = first; launch < end; ++launch)
      sum += fuse::microsecondsAlone(*state_.scene, run[launch], *machine_);
    return sum;
  }

  /// The multiple of `unit` launches, up to `most`, for which a pass saves the largest share of the time; or 0.
  int bestLength(const Run &run, int first, int unit, int most, bool last) {
    int best = 0;
    double bestShare = worthwhileShare;
    for (int length = std::max(unit, 2); length <= std::min(most, longestPass); length += unit) {
      const std::optional<Choice> choice = choose(run, first, first + length, state_.away, last);
      const double share =
          choice ? choice->tiling.microseconds / microsecondsAlone(run, first, first + length) : INFINITY;
      if (share < bestShare) best = length, bestShare = share;
    }
    return best;
  }

  /// Returns whether it has taken all that it can without knowing the launches that follow.
  bool cutRun(const Scene &scene, int length, bool closed, const char *obstacle) {
    if (state_.scene != &scene) state_ = {&scene, Away(scene.slots.size())};
    machine_ = &batcher_.machineFor(*scene.fusion);
    const Run run(scene, cues_.first(length));
    const int step = periodOf(run), depth = bestLength(run, 0, step, closed ? length : length / 2, false);
    if (!depth) return cutSteps(run, step, obstacle);
    int first = 0;
    // Some stay for the end, which needs a choice of how many passes to take.
    for (; length - first >= (closed ? 3 : 2) * depth; first += depth) {
      std::optional<Choice> choice = choose(run, first, first + depth, state_.away, false);
      if (!choice) return true;
      takePass(std::move(*choice));
    }
    if (closed) finish(run, first, step, depth);
    return closed;
  }

  /// Where whole steps gain nothing, parts of a step may.
  bool cutSteps(const Run &run, int step, const char *obstacle) {
    const Scene *scene = state_.scene;
    goHome(run.homeward(state_.away, 0));
    state_ = {scene, Away(scene->slots.size())};
    for (int first = 0, failures = 0; first < run.size();) {
      const int length = failures < step ? bestLength(run, first, 1, std::min(step, run.size() - first), true) : 0;
      failures = length ? 0 : failures + 1;
      if (length)
        takePass(*choose(run, first, first + length, state_.away, true));
      else
        runAlone(1, run.size() == 1 || obstacle ? obstacle
                    : terms_.spares             ? noGain
                                                : "it has no memory for a spare copy");
      first += std::max(length, 1);
    }
    return true;
  }

  /// Ends a run with the number of passes that is fastest, given that all must come home.
  void finish(const Run &run, int first, int step, int depth) {
    const int steps = static_cast<int>(ceilDiv(run.size() - first, step)), fewest = (run.size() - first) / depth;
    std::vector<Choice> best;
    double least = worthwhileShare * microsecondsAlone(run, first, run.size()) +
                   microsecondsFor(*state_.scene, run.homeward(state_.away, first), *machine_);
    for (int passes = std::max(fewest, 1); passes <= std::min(fewest + 2, steps); ++passes)
      for (const int lean : {0, 1}) {
        std::vector<Choice> choices;
        double sum = 0;
        for (int number = 1, start = first; number <= passes && sum < least; ++number) {
          // A cut one step off the middle changes which buffer each pass ends in.
          const int end = std::min(first + (steps * number / passes + (number < passes) * lean) * step, run.size());
          std::optional<Choice> choice =
              end > start
                  ? choose(run, start, end, choices.empty() ? state_.away : choices.back().pass.after, number == passes)
                  : std::nullopt;
          sum += choice ? choice->tiling.microseconds : INFINITY;
          if (choice) choices.push_back(std::move(*choice));
          start = end;
        }
        if (sum < least)
          sum += microsecondsFor(*state_.scene, run.homeward(choices.back().pass.after, run.size()), *machine_);
        if (sum < least) least = sum, best = std::move(choices);
      }
    for (Choice &choice : best) takePass(std::move(choice));
    goHome(run.homeward(state_.away, best.empty() ? first : run.size()));
    if (best.empty() && first < run.size()) runAlone(run.size() - first, noGain);
  }

  Batcher &batcher_;
  std::span<const Cue> cues_;
  Terms terms_;
  State state_;
  const Machine *machine_ = nullptr;
  Batch batch_;
};

const Batch &Batcher::plan(std::span<const Cue> cues, const State &state, Terms terms) {
  key_.assign({terms.last, terms.spares, terms.split, reinterpret_cast<Index>(state.scene)});
  for (const Box &box : state.away) {
    key_.insert(key_.end(), box.lo, box.lo + maxRank);
    key_.insert(key_.end(), box.hi, box.hi + maxRank);
  }
  for (const Cue &cue : cues) {
    key_.push_back(cue.entry->number | Index{cue.fresh} << 16 | std::ssize(cue.discards) << 48);
    for (const Discard &discard : cue.discards)
      key_.insert(key_.end(), {reinterpret_cast<Index>(discard.pointer), discard.launches});
  }
  const auto known = batches_.find(key_);
  return known != batches_.end() ? known->second : batches_[key_] = Cutter(*this, cues, state, terms).cut();
}

const Scene &Batcher::sceneOf(std::vector<const Entry *> entries) {
  std::ranges::sort(entries, {}, &Entry::number);
  const auto known = scenes_.find(entries);
  return known != scenes_.end() ? known->second : scenes_[entries] = fuse::sceneOf(entries);
}

const Machine &Batcher::machineFor(const Fusion &fusion) {
  const auto known = machines_.find(&fusion);
  return known != machines_.end() ? known->second : machines_[&fusion] = Machine::current(fusion);
}

} // namespace maps::fuse
