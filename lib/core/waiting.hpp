// Waiting, on the scale of microseconds.
#pragma once

#include <atomic>
#include <condition_variable>
#include <mutex>
#include <thread>

#include "core/clock.hpp"

namespace hetero::detail {

// For a few instructions' worth of work. Sleeping on a mutex would cost a thread more than a chunk takes.
class SpinLock {
 public:
  void lock() {
    for (int tries = 0;
         locked_.load(std::memory_order_relaxed) || locked_.exchange(true, std::memory_order_acquire);) {
      if (++tries > 1000) std::this_thread::yield();
    }
  }
  void unlock() { locked_.store(false, std::memory_order_release); }

 private:
  std::atomic<bool> locked_{false};
};

// Wakes sleepers, and costs next to nothing when there are none.
class Notifier {
 public:
  [[nodiscard]] unsigned rings() const { return rings_; }

  void ring() {
    ++rings_;
    if (sleepers_ == 0) return;
    { const std::lock_guard lock(mutex_); }
    woken_.notify_all();
  }

  // Returns at once if the bell has rung since rings() gave `heard`.
  void sleep(unsigned heard, double seconds) {
    std::unique_lock lock(mutex_);
    ++sleepers_;
    woken_.wait_for(lock, as_duration(seconds), [&] { return rings_ != heard; });
    --sleepers_;
  }

 private:
  std::atomic<unsigned> rings_{0};
  std::atomic<int> sleepers_{0};
  std::mutex mutex_;
  std::condition_variable woken_;
};

}  // namespace hetero::detail
