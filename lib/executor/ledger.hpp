// The books of one call: which tile is whose, what is finished, and who has failed. Safe from any thread.
// Devices' threads share it, so it may outlive the call; it holds nothing of the caller's.
#pragma once

#include <exception>

#include "executor/host_queue.hpp"
#include "executor/run.hpp"
#include "schedule/partitioner.hpp"

namespace hetero::detail {

class Ledger {
 public:
  Ledger(const Workload& workload, const Decision& decision, int threads, bool trace);

  Notifier pool_bell;    // rings when there is a task or a tile, or the call is over
  Notifier device_bell;  // rings when a task is done, or the call is over
  HostQueue tasks;

  // Every tile is finished and merged, or the call was aborted.
  [[nodiscard]] bool over() const { return aborted_ || (tiles_done_ && tasks.empty()); }
  [[nodiscard]] bool aborted() const { return aborted_; }
  [[nodiscard]] bool wants(int worker) const { return !over() && !accounts_[worker].dismissed; }

  // The first error is the one that the call throws.
  void abort(std::exception_ptr error);

  // Runs one chunk of a task, as HostQueue::run_chunk; an exception from it aborts the call.
  std::optional<double> help();

  std::optional<Box> next_tile(int worker);
  bool post(int worker, const std::shared_ptr<HostTask>& task);
  void finish_tile(int worker, Cost cost);
  void record(int worker, Activity activity, const Box& box, double start, double end);
  void show_life(int worker) { accounts_[worker].last_sign = now(); }
  void dismiss(int worker, const std::optional<std::string>& failure);

  // Devices that have been given work since the last time this was asked.
  std::vector<int> devices_to_start();
  void call_up_reserves();
  void dismiss_silent_devices(double timeout);
  [[nodiscard]] bool devices_at_work() const;

  [[nodiscard]] double work_done() const;

  // Throws if the call was aborted.
  Outcome outcome();

 private:
  struct Account {
    std::deque<Box> unmerged;  // what is left of its running tiles
    WorkerOutcome outcome;
    std::optional<double> busy_since;
    int running = 0;
    std::atomic<bool> started{false};
    std::atomic<bool> dismissed{false};
    std::atomic<double> last_sign{0};
  };

  template <class Change>
  void keeping_books(Change change);
  void settle(Account& account, const Box& part);
  void note_if_done();

  const double origin_ = now();
  const int threads_;
  const bool tracing_;
  mutable std::mutex mutex_;
  Partitioner partitioner_;
  std::vector<Account> accounts_;
  Trace trace_;
  std::exception_ptr error_;
  std::atomic<bool> tiles_done_{false};
  std::atomic<bool> aborted_{false};
};

}  // namespace hetero::detail
