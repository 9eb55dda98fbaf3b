// The CPU's threads: the callers that wait for steps, and as many helpers as the steps can use. Each runs
// host tasks first, and a CPU tile otherwise.
#pragma once

#include <list>

#include "executor/spawner.hpp"
#include "executor/step.hpp"

namespace hetero::detail {

class Pool {
 public:
  explicit Pool(std::unique_ptr<Spawner> spawner) : spawner_(std::move(spawner)) {}
  Pool(const Pool&) = delete;
  Pool& operator=(const Pool&) = delete;
  ~Pool();

  // The most threads that the host allows just now.
  [[nodiscard]] int limit() const;
  [[nodiscard]] const std::shared_ptr<HostQueue>& tasks() const { return tasks_; }

  // Works on the step until it is over; this thread can do it all alone. It calls `begin` before any thread
  // starts, and after all that could keep them from it. It calls `supervise` every fraction of a millisecond,
  // and an exception from that aborts the step.
  void run(const std::shared_ptr<Step>& step, const std::function<void()>& begin,
           const std::function<void()>& supervise);

  // While this lives, idle helpers stay for the next step, however long it takes to come.
  class Hold {
   public:
    explicit Hold(Pool& pool) : pool_(pool) { ++pool_.holds_; }
    Hold(const Hold&) = delete;
    Hold& operator=(const Hold&) = delete;
    ~Hold() {
      if (--pool_.holds_ == 0 && generation_ == fork_generation()) pool_.tasks_->events.notify();
    }

   private:
    Pool& pool_;
    const int generation_ = fork_generation();
  };

 private:
  // Outlives the pool, for helpers that start too late.
  struct Presence {
    std::atomic<int> inside{0};
    std::atomic<bool> closed{false};
  };

  void work_on(Step& step, const std::function<void()>& supervise) noexcept;
  void count_threads() noexcept;
  void recruit() noexcept;
  void help() noexcept;
  bool join_any_tile(unsigned& seen);
  bool leave_if_more_than(int most);
  double step_aside(const Step& step);

  const std::unique_ptr<Spawner> spawner_;
  const std::shared_ptr<HostQueue> tasks_ = std::make_shared<HostQueue>();
  const std::shared_ptr<Presence> presence_ = std::make_shared<Presence>();
  SpinLock lock_;
  std::list<std::shared_ptr<Step>> steps_;
  mutable std::atomic<int> affordable_{0};  // threads, once that has been asked
  std::atomic<int> holds_{0};
  std::atomic<int> helpers_{0};
  std::atomic<int> helpers_wanted_{0};
  std::atomic<int> helpers_allowed_{0};
};

}  // namespace hetero::detail
