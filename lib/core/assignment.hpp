// What a device's thread sees of a step. That thread may hang in a driver and be left behind, so it never
// touches the caller's memory itself: it posts tasks, which the pool runs while the step lasts.
#pragma once

#include <atomic>
#include <functional>
#include <hetero/report.hpp>
#include <memory>
#include <optional>
#include <string>

#include "core/workload.hpp"

namespace hetero::detail {

// Host work for a device, in chunks that any of the pool's threads may run.
struct HostTask {
  enum class State { fresh, queued, done, dropped };

  HostTask(std::optional<Activity> kind, const Box& part, int count, std::function<void(int)> function)
      : activity(kind), box(part), chunks(count), run(std::move(function)) {}

  [[nodiscard]] bool done() const { return state == State::done; }

  std::optional<Activity> activity;  // a merge finishes `box`; none: a check, left out of the trace
  Box box;
  int chunks;
  std::function<void(int)> run;
  std::atomic<State> state{State::fresh};
  std::atomic<double> busy_seconds{0};
};

// What a step's watchdog reads of a device.
struct Pulse {
  double grace = 0;               // seconds for which it may be silent anyway, as in a build
  std::size_t signs_of_life = 0;  // how often its driver has finished something, or had nothing to finish
};

class Assignment {
 public:
  virtual ~Assignment() = default;

  // False once the step has ended or has given this device up. From then on, the others have no effect.
  [[nodiscard]] virtual bool wanted() const = 0;

  // Whether the pool has left the device's thread a core, on which to poll its driver without sleeping.
  [[nodiscard]] virtual bool has_own_core() const = 0;

  // Nothing for now does not mean nothing later.
  virtual std::optional<Box> next_tile() = 0;

  // A task that is queued is soon done or dropped. Merges must come in the order of the tiles, each one the
  // front part of what is left of its tile.
  virtual void post(const std::shared_ptr<HostTask>& task) = 0;

  // The oldest unfinished tile has been merged.
  virtual void finish_tile(const Cost& cost) = 0;

  // Times are those of now().
  virtual void record(Activity activity, const Box& box, double start, double end) = 0;

  // The last call. The device has nothing in flight, or has failed; what it has not merged is done again.
  virtual void leave(const std::optional<std::string>& failure) = 0;
};

}  // namespace hetero::detail
