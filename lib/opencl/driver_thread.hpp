// The only kind of thread that calls a driver. Any such call may hang, so callers wait for its jobs with a
// time limit, and a thread that never comes back is left behind. A job must own all that it touches.
#pragma once

#include <functional>
#include <future>
#include <memory>
#include <optional>
#include <stop_token>

#include "core/clock.hpp"
#include "platform/thread.hpp"

namespace hetero::detail {

// How long starting a driver or building a kernel may take, unless the option `timeout` says otherwise.
inline constexpr double default_patience = 60;

template <class Result>
struct Pending {
  std::shared_future<Result> result;
  double deadline = 0;

  [[nodiscard]] bool ready() const { return result.wait_for(as_duration(0)) == std::future_status::ready; }
  [[nodiscard]] bool overdue() const { return now() > deadline && !ready(); }

  // Until it is ready, overdue or stopped. True if it is ready.
  bool wait(const std::stop_token& stop = {}) const {
    while (!ready() && now() <= deadline && !stop.stop_requested()) result.wait_for(as_duration(0.005));
    return ready();
  }
};

class DriverThread {
 public:
  DriverThread();
  DriverThread(const DriverThread&) = delete;
  DriverThread& operator=(const DriverThread&) = delete;
  ~DriverThread();

  // Jobs run in order, and must not throw. The thread starts with the first; Error if it cannot.
  void post(std::function<void()> job);

  // For a job that loads or builds something, and so may install signal handlers and exit handlers.
  template <class Job>
  auto submit(double patience, Job job) {
    using Result = decltype(job());
    const auto task = std::make_shared<std::packaged_task<Result()>>([job = std::move(job)] {
      if constexpr (std::is_void_v<Result>) {
        as_guest(job);
      } else {
        Result result;
        as_guest([&] { result = job(); });
        return result;
      }
    });
    Pending<Result> pending{task->get_future().share(), now() + patience};
    post([task] { (*task)(); });
    delay_exit_until(pending.deadline);
    return pending;
  }

  [[nodiscard]] bool started() const { return thread_.has_value(); }
  [[nodiscard]] bool busy() const;

  // True if it ran out of jobs in time.
  bool await_idle(double deadline) const;

 private:
  struct Queue;

  static void as_guest(const std::function<void()>& job);
  void delay_exit_until(double deadline) const;

  std::shared_ptr<Queue> queue_;
  std::optional<Thread> thread_;
};

}  // namespace hetero::detail
