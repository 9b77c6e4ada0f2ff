#include "fuse/crews.h"

#include "fuse/boxes.h"
#include "fuse/cost.h"

namespace maps::fuse {
namespace {

/// The instructions with which a warp gets to its rows, and those that move a word for each lane.
constexpr double startInstructions = 110, wordInstructions = 7;

struct Job {
  Crew *crew;
  Index rows;
  double rowInstructions;

  double instructionsFor(int warps) const {
    const Index share = ceilDiv(ceilDiv(rows, warps), tallestBand) * tallestBand;
    return startInstructions + static_cast<double>(share) * rowInstructions;
  }
};

/// Returns the warps that it takes for none to have more than `limit` instructions; or more than `most`.
int pack(std::span<const Job> jobs, double limit, int most) {
  int next = 0;
  double room = 0;
  for (const Job &job : jobs) {
    if (job.instructionsFor(1) <= room) {
      *job.crew = {next - 1, 1};
      room -= job.instructionsFor(1);
      continue;
    }
    int count = 1;
    while (count <= most && job.instructionsFor(count) > limit) ++count;
    *job.crew = {next, count};
    next += count;
    room = count == 1 ? limit - job.instructionsFor(1) : 0;
  }
  return next;
}

} // namespace

Crews crewsOf(const Scene &scene, const Pass &pass, Index height, int warps) {
  const std::vector<Crew> none(pass.buffers.size());
  Crews crews{none, none, std::vector<Crew>(pass.roles.size())};
  std::vector<Job> jobs;
  for (std::size_t number = 0; number < pass.buffers.size(); ++number) {
    const Pass::Buffer &buffer = pass.buffers[number];
    const double row =
        wordInstructions * static_cast<double>(scene.slots[buffer.slot].cell() * scene.fusion->columns) / 4;
    // A rim is a few columns in most planes.
    if (buffer.from != Place::Nowhere || buffer.rest != Place::Nowhere)
      jobs.push_back(
          {&crews.loads[number], buffer.from == Place::Nowhere ? 1 : height + across(buffer.margin, 1), row});
    if (buffer.to != Place::Nowhere || !buffer.changing.empty())
      jobs.push_back({&crews.stores[number], buffer.to == Place::Nowhere && !buffer.box.empty() ? 1 : height,
                      buffer.box.empty() ? 3 * row : row});
  }
  for (std::size_t op = 0; op < pass.roles.size(); ++op)
    if (const Role &role = *pass.roles[op]; role.form.aim == Aim::Grid)
      jobs.push_back({&crews.interiors[op], height + across(pass.margins[op], 1),
                      instructionsForRow(scene, role, scene.fusion->columns)});

  for (const Job &job : jobs) crews.longest += job.instructionsFor(1) / warps;
  while (pack(jobs, crews.longest, warps) > warps) crews.longest *= 1.06;
  // Points go to the first warps first, so the idle ones come there.
  const int idle = warps - pack(jobs, crews.longest, warps);
  for (const Job &job : jobs) {
    job.crew->first += idle;
    crews.total += job.crew->count * job.instructionsFor(job.crew->count);
  }
  return crews;
}

} // namespace maps::fuse
