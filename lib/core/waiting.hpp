// Waiting, on the scale of microseconds.
#pragma once

#include <atomic>
#include <mutex>
#include <thread>

#include "core/clock.hpp"
#include "platform/condition.hpp"
#include "platform/spin.hpp"

namespace hetero::detail {

// One turn of a longer busy wait. Now and then it offers the core to another thread, which may be the awaited
// one.
inline void spin_once() {
  constexpr unsigned turns_between_yields = 32;
  thread_local unsigned turns = 0;
  ++turns % turns_between_yields == 0 ? std::this_thread::yield() : spin_briefly();
}

// For a few instructions' worth of work. Sleeping on a mutex would cost a thread more than a chunk takes.
class SpinLock {
 public:
  void lock() {
    while (locked_.load(std::memory_order_relaxed) || locked_.exchange(true, std::memory_order_acquire))
      spin_once();
  }
  void unlock() { locked_.store(false, std::memory_order_release); }

 private:
  std::atomic<bool> locked_{false};
};

// Wakes sleepers, and costs next to nothing when there are none.
class EventCount {
 public:
  [[nodiscard]] unsigned count() const { return count_; }

  void notify() {
    ++count_;
    if (sleepers_ == 0) return;
    { const std::lock_guard lock(mutex_); }
    woken_.notify_all();
  }

  // Returns at once if there has been an event since count() gave `seen`.
  void wait(unsigned seen, double most_seconds) {
    std::unique_lock lock(mutex_);
    ++sleepers_;
    woken_.wait_for(lock, as_duration(most_seconds), [&] { return count_ != seen; });
    --sleepers_;
  }

 private:
  std::atomic<unsigned> count_{0};
  std::atomic<int> sleepers_{0};
  std::mutex mutex_;
  PreciseCondition woken_;
};

}  // namespace hetero::detail
