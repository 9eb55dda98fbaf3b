// The staging and merging that devices are waiting for. Staging goes first, since the device's whole
// pipeline stands behind it.
#pragma once

#include <deque>

#include "core/assignment.hpp"
#include "core/waiting.hpp"

namespace hetero::detail {

class HostQueue {
 public:
  // Hears of each finished task, with the time when its first chunk began.
  using Finished = std::function<void(int worker, const HostTask& task, double start)>;

  explicit HostQueue(Finished finished) : finished_(std::move(finished)) {}

  void post(int worker, const std::shared_ptr<HostTask>& task);

  // Runs one chunk, and returns how long it took; nothing if there was none.
  std::optional<double> run_chunk();

  // Nothing is waiting and nothing is running.
  [[nodiscard]] bool empty() const { return unfinished_ == 0; }

  // Drops what is waiting, and returns when nothing is running.
  void close();
  [[nodiscard]] bool closed() const { return closed_; }

 private:
  struct Entry {
    int worker;
    std::shared_ptr<HostTask> task;
    int next_chunk = 0;
    double start = 0;
  };

  Finished finished_;
  SpinLock lock_;
  std::array<std::deque<Entry>, 3> queues_;  // staging, bookkeeping, merging
  bool closing_ = false;
  std::atomic<bool> closed_{false};
  std::atomic<int> running_{0};
  alignas(64) std::atomic<int> waiting_{0};
  std::atomic<int> unfinished_{0};
};

}  // namespace hetero::detail
