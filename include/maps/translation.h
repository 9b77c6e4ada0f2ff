// What the edits to a user's file need, beside the runtime's entry points.
#pragma once

#include "maps/runtime.h"

#include <mutex>
#include <optional>

namespace maps {

/// A file's lookup of generated code, which serves launches in other files for as long as it lives.
class Lookup {
public:
  explicit Lookup(Site::Find find) : find_(find) {
    std::lock_guard<std::mutex> lock(mutex_);
    next_ = first_;
    first_ = this;
  }
  Lookup(const Lookup &) = delete;
  Lookup &operator=(const Lookup &) = delete;
  ~Lookup() {
    std::lock_guard<std::mutex> lock(mutex_);
    const Lookup **link = &first_;
    while (*link != this) link = &(*link)->next_;
    *link = next_;
  }

  static const Kernel *inAnyFile(const void *hostStub) {
    std::lock_guard<std::mutex> lock(mutex_);
    for (const Lookup *lookup = first_; lookup; lookup = lookup->next_)
      if (const Kernel *kernel = lookup->find_(hostStub)) return kernel;
    return nullptr;
  }

private:
  static inline std::mutex mutex_;
  static inline const Lookup *first_ = nullptr;
  Site::Find find_;
  mutable const Lookup *next_;
};

/// Pauses while a variable is constructed and while it is destroyed, but not in between:
/// `PauseAround around; Timer timer; PauseAround::Gap gap(around);`
class PauseAround {
public:
  class Gap {
  public:
    explicit Gap(PauseAround &around) : around_(around) { around_.pause_.reset(); }
    Gap(const Gap &) = delete;
    Gap &operator=(const Gap &) = delete;
    ~Gap() { around_.pause_.emplace(); }

  private:
    PauseAround &around_;
  };

private:
  std::optional<Pause> pause_{std::in_place};
};

/// For decltype only. They spell the parameters that a kernel template deduces from a launch's arguments.
template <class T> T asValue(T);
template <class T> const T *asConstPointer(const T *);

} // namespace maps
