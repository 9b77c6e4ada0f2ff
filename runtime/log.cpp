#include "log.h"

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <mutex>
#include <string>
#include <tuple>

namespace maps::runtime {
namespace {

using Counts = std::map<std::string, Index>;

struct Line {
  Index entries = 0, haloBytes = 0;
  Counts code, places;
};

std::string describe(const Counts &counts) {
  std::string text;
  for (const auto &[what, count] : counts) text += (text.empty() ? "" : ", ") + what + " x" + std::to_string(count);
  return text;
}

std::string describe(const Outcome &outcome) {
  if (outcome.fallback) return std::string("fallback (") + outcome.fallback + ")";
  if (!outcome.schedule) return "generated";
  return std::string("generated (") + outcome.schedule + (outcome.mostlyRim ? ", mostly rim)" : ")");
}

std::string describePlace(const Target &target, const Report &report) {
  if (report.devices.empty())
    return "device " + std::to_string(target.device) +
           (report.notSplit ? std::string(" (not split: ") + report.notSplit + ")" : "");
  std::string text = report.devices.size() == 1 ? "device " : "devices ";
  for (const int device : report.devices) text += std::to_string(device) + ',';
  text.pop_back();
  return text;
}

class Log {
public:
  /// Null unless MAPS_LOG is set. It is never destroyed, since static destructors may launch kernels.
  static Log *get() {
    static Log *const log = []() -> Log * {
      const char *value = std::getenv("MAPS_LOG");
      if (!value || !*value || std::string(value) == "0") return nullptr;
      std::atexit([] { get()->print(); });
      return new Log;
    }();
    return log;
  }

  void addLaunch(const Site &site, const char *name, const Target &target, const Report &report) {
    const std::scoped_lock lock(mutex_);
    Line &line = lines_[{site.file, site.line, name}];
    ++line.code[describe(report.outcome) +
                (report.notFused
                     ? std::string(report.isPass ? " (cut short: " : " (not fused: ") + report.notFused + ")"
                     : "")];
    ++line.places[describePlace(target, report)];
    line.haloBytes += report.haloBytes;
  }

  void addEntry(const Site &site, const char *name) {
    const std::scoped_lock lock(mutex_);
    ++lines_[{site.file, site.line, name}].entries;
  }

private:
  void print() {
    const std::scoped_lock lock(mutex_);
    for (const auto &[key, line] : lines_) {
      const auto &[file, number, name] = key;
      std::string text = "maps: " + file + ':' + std::to_string(number) + ": " + name + ": ";
      if (line.entries) text += "entered x" + std::to_string(line.entries) + "; ";
      text += line.code.empty() ? "no launches"
                                : describe(line.code) + "; " + describe(line.places) + "; " +
                                      std::to_string(line.haloBytes) + " halo bytes";
      std::fprintf(stderr, "%s\n", text.c_str());
    }
  }

  std::mutex mutex_;
  /// By text, so that a site in a header has one line however many files include it.
  std::map<std::tuple<std::string, int, std::string>, Line> lines_;
};

constexpr const char *loopName = "loop";

} // namespace

bool isLogging() { return Log::get(); }

void logLaunch(const Target &target, const Site *loop, const Report &report) {
  Log *log = Log::get();
  if (!log) return;
  log->addLaunch(*target.site, target.generated ? target.generated->name : "kernel", target, report);
  if (loop) log->addLaunch(*loop, loopName, target, report);
}

void logLoopEntry(const Site &loop) {
  if (Log *log = Log::get()) log->addEntry(loop, loopName);
}

} // namespace maps::runtime
