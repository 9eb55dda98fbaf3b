// The staging and merging that devices are waiting for, in all steps of a context. Staging goes first, since
// a device's whole pipeline stands behind it.
#pragma once

#include <deque>

#include "core/assignment.hpp"
#include "core/waiting.hpp"

namespace hetero::detail {

class HostQueue {
 public:
  // Whom a task is run for.
  class Owner {
   public:
    virtual ~Owner() = default;

    // If so, the rest of its tasks are dropped.
    [[nodiscard]] virtual bool aborted() const = 0;
    virtual void abort(std::exception_ptr error) noexcept = 0;
    // `start` is when its first chunk began.
    virtual void task_ended(const HostTask& task, double start) noexcept = 0;
  };

  void post(std::shared_ptr<HostTask> task, std::shared_ptr<Owner> owner);

  // Runs a few chunks of the most urgent task, and returns how long they took; nothing if there was none.
  std::optional<double> run_some() noexcept;

  EventCount events;  // whatever an idle thread of the pool waits for: a task, a tile, or a step's end
  alignas(64) std::atomic<unsigned> tiles_opened{0};

 private:
  struct Entry;

  std::shared_ptr<Entry> most_urgent();

  SpinLock lock_;
  std::array<std::deque<std::shared_ptr<Entry>>, 3> queues_;  // staging, checks, merging
  alignas(64) std::atomic<int> with_chunks_left_{0};
};

}  // namespace hetero::detail
