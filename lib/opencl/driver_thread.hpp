// The only kind of thread that calls a driver. Any such call may hang, so callers wait for its jobs with a
// time limit, and a thread that never comes back is left behind. A job must own all that it touches.
#pragma once

#include <functional>
#include <future>
#include <memory>
#include <optional>
#include <stop_token>

#include "core/waiting.hpp"
#include "platform/thread.hpp"

namespace hetero::detail {

// How long starting a driver or building a kernel may take, unless the option `timeout` says otherwise.
inline constexpr double default_patience = 60;
// How soon a waiting thread notices a time limit or a stop.
inline constexpr double seconds_between_looks = 0.005;

// Whether a thread's present job is taking too long. Those that wait behind it each get their own time.
class JobWatch {
 public:
  explicit JobWatch(Clock clock) : watchdog_(clock) {}

  void restart() { ++restarts_; }
  bool is_stuck(double patience) {
    const std::lock_guard lock(mutex_);
    return watchdog_.has_expired(restarts_, patience);
  }

 private:
  std::atomic<std::size_t> restarts_{0};
  std::mutex mutex_;
  Watchdog watchdog_;
};

template <class Result>
struct Pending {
  std::shared_future<Result> result;
  std::shared_ptr<JobWatch> watch;
  double patience = 0;

  [[nodiscard]] bool ready() const { return result.wait_for(as_duration(0)) == std::future_status::ready; }
  [[nodiscard]] bool overdue() const { return watch->is_stuck(patience) && !ready(); }

  // Until it is ready, overdue or stopped. True if it is ready.
  bool wait(const std::stop_token& stop = {}) const {
    while (!ready() && !overdue() && !stop.stop_requested())
      result.wait_for(as_duration(seconds_between_looks));
    return ready();
  }
};

class DriverThread {
 public:
  // Runs between jobs, and returns for how many seconds the thread may sleep. It must not throw.
  using Poll = std::function<double()>;

  explicit DriverThread(Clock clock, Poll poll = {});
  DriverThread(const DriverThread&) = delete;
  DriverThread& operator=(const DriverThread&) = delete;
  ~DriverThread();

  // Jobs run in order, and must not throw. The thread starts with the first; Error if it cannot.
  void post(std::function<void()> job);

  // For a job that loads or builds something, and so may install signal handlers and exit handlers.
  template <class Job>
  auto submit(double patience, Job job) {
    using Result = decltype(job());
    const auto task = std::make_shared<std::packaged_task<Result()>>([job = std::move(job), watch = watch()] {
      Result result;
      as_guest([&] { result = job(); });
      watch->restart();  // before anyone sees the result
      return result;
    });
    Pending<Result> pending{task->get_future().share(), watch(), patience};
    post([task] { (*task)(); });
    delay_exit_for_jobs(patience);
    return pending;
  }

  // An event ends the thread's sleep.
  [[nodiscard]] std::shared_ptr<EventCount> events() const;

  [[nodiscard]] bool started() const;
  [[nodiscard]] bool busy() const;
  [[nodiscard]] std::shared_ptr<JobWatch> watch() const;

  // True if it finished the jobs that it has now, each within `patience` seconds.
  bool await_idle(double patience) const;

  // Makes this thread's end wait for submitted jobs, as it does after a submit() of its own.
  static void delay_exit();
  // Does that waiting now. Meanwhile is_awaited() tells a job to begin nothing that can be spared.
  static void await_submitted();
  static bool is_awaited();

 private:
  struct Queue;
  struct Submitted;

  static void as_guest(const std::function<void()>& job);
  void delay_exit_for_jobs(double patience) const;

  std::shared_ptr<Queue> queue_;
  std::optional<Thread> thread_;
};

}  // namespace hetero::detail
