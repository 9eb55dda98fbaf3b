// A condition variable whose timed wait may be far shorter than the scheduler's tick.
#pragma once

#include <chrono>
#include <condition_variable>
#include <functional>
#include <list>
#include <memory>
#include <mutex>

namespace hetero::detail {

#if defined(_WIN32)
// Windows rounds the standard one's waits up to its tick, which is 15.6 ms.
class PreciseCondition {
 public:
  void notify_all();
  void wait_for(std::unique_lock<std::mutex>& lock, std::chrono::nanoseconds most,
                const std::function<bool()>& is_ready);

 private:
  struct Waiter {
    std::shared_ptr<void> event;
    std::shared_ptr<void> timer;
  };

  std::mutex mutex_;
  std::list<Waiter> waiting_;
  std::list<Waiter> spare_;
};
#else
using PreciseCondition = std::condition_variable;
#endif

}  // namespace hetero::detail
