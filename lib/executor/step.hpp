// A box of work while it runs: which tile is whose, what is finished, and who has failed. Safe from any
// thread. A device's thread may keep it past the call, so once it is closed it holds nothing of the caller's.
#pragma once

#include <exception>

#include "core/cpu_tile.hpp"
#include "executor/host_queue.hpp"
#include "platform/process.hpp"
#include "schedule/decision.hpp"
#include "schedule/partitioner.hpp"

namespace hetero::detail {

struct WorkerOutcome {
  double work = 0;
  double busy_seconds = 0;
  std::optional<std::string> failure;
};

struct Outcome {
  std::exception_ptr error;  // set if the step was aborted
  bool had_company = false;
  std::vector<WorkerOutcome> workers;
  std::vector<std::optional<Rates>> measured;
  Trace trace;  // in the times of now()
};

// Throws Error in a child that was forked since fork_generation() gave `generation`.
void throw_if_forked(int generation);

class Step : public std::enable_shared_from_this<Step> {
 public:
  struct Setup {
    int threads = 1;         // of the pool
    bool own_cores = false;  // the devices' threads have theirs beside those
    bool trace = false;
    Clock clock = now;
    std::function<std::unique_ptr<CpuTile>(const Box& tile, int threads)> cpu_tile{};
    CpuTile* task = nullptr;  // the CPU does it before any tile, while the devices begin theirs
  };

  Step(const Workload& workload, const Decision& decision, Setup setup, std::shared_ptr<HostQueue> tasks);
  // One that is not split: only the setup's task, or only this box for worker 1. If that device fails, the
  // step ends with what it has merged.
  Step(const std::optional<Box>& for_device, Setup setup, std::shared_ptr<HostQueue> tasks);

  // Nothing touches the caller's memory any more.
  [[nodiscard]] bool over() const;
  // The first error is the one that the call throws.
  void abort(std::exception_ptr error) noexcept;
  [[nodiscard]] bool aborted() const { return aborted_; }
  // The user's code forked, and this is the child. The other threads are gone, and any lock may be held.
  [[nodiscard]] bool was_forked() const { return generation_ != fork_generation(); }
  void throw_if_forked() const { detail::throw_if_forked(generation_); }
  // Another step has run beside it, so its timings are not its own.
  void note_company() { had_company_ = true; }
  // For a step that is over.
  Outcome close();

  [[nodiscard]] int threads() const { return setup_.threads; }
  [[nodiscard]] int threads_wanted() const { return threads_wanted_; }
  [[nodiscard]] bool gives_devices_cores() const { return setup_.own_cores; }
  [[nodiscard]] bool has_started_devices() const { return has_started_devices_; }
  [[nodiscard]] double work_done();

  // Gives the CPU its next tile, if it has none and there is one.
  void open_cpu_tile();
  [[nodiscard]] bool has_free_seat() const { return free_seats_ > 0; }
  // Works on the CPU's tile, if that has room for one more thread. `between` is called as a Pause is, and
  // returns the seconds that it spent on other work.
  bool join_cpu_tile(const std::function<double()>& between) noexcept;

  // Devices that have work, and no assignment yet.
  std::vector<int> devices_to_start();
  // `events` hears whatever the device's thread may be waiting for.
  std::shared_ptr<Assignment> assign(int worker, std::shared_ptr<EventCount> events);
  void dismiss(int worker, const std::optional<std::string>& failure) noexcept;
  // For the calling thread, which must ask often.
  void dismiss_if_silent(int worker, const Pulse& pulse, double timeout);
  void activate_all();

 private:
  class DeviceAssignment;

  struct Account {
    std::deque<Box> unmerged;  // what is left of its running tiles
    WorkerOutcome outcome;
    std::optional<double> busy_since;
    int running = 0;
    std::optional<Watchdog> watchdog;
    std::shared_ptr<EventCount> events;
    std::atomic<bool> started{false};
    std::atomic<bool> dismissed{false};
  };

  [[nodiscard]] bool wants(int worker) const { return !ended_ && !accounts_[worker].dismissed; }
  std::optional<Box> next_tile(int worker);
  void finish_tile(int worker, Cost cost);
  void finish_cpu_tile(std::unique_lock<SpinLock> lock);
  void record(int worker, Activity activity, const Box& box, double start, double end);

  // These need the mutex.
  template <class Change>
  void change_books(Change change);
  void settle(Account& account, const Box& part);
  void end(std::exception_ptr error);

  const double origin_ = now();
  const int generation_ = fork_generation();
  const Setup setup_;
  const std::shared_ptr<HostQueue> tasks_;
  std::atomic<int> threads_wanted_{1};
  std::atomic<bool> has_started_devices_{false};
  std::atomic<int> unfinished_tasks_{0};
  std::atomic<bool> ended_{false};  // no tile or task is accepted any more
  std::atomic<bool> aborted_{false};
  std::atomic<bool> had_company_{false};
  std::atomic<bool> has_task_{setup_.task != nullptr};

  std::mutex mutex_;
  const Workload workload_;
  std::optional<Partitioner> partitioner_;
  std::optional<Box> lone_tile_;  // with no partitioner: the device's, until it has finished or failed
  std::vector<Account> accounts_;
  Trace trace_;
  std::exception_ptr error_;

  SpinLock tile_lock_;
  CpuTile* tile_ = nullptr;  // the task, or the one below
  std::unique_ptr<CpuTile> own_tile_;
  Box tile_box_;
  double tile_start_ = 0;
  std::atomic<int> free_seats_{0};
  std::atomic<int> threads_in_tile_{0};
  std::atomic<double> seconds_between_{0};  // that threads spent on other work from within the tile
};

}  // namespace hetero::detail
