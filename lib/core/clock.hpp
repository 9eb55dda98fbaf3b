#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>

#include "platform/time.hpp"

namespace hetero::detail {

// What time limits and rests are measured by: now(), unless a test passes in its own.
using Clock = double (*)();

// Measures for how long something has shown no sign of life, for a waiter that looks often. A long gap
// between two looks means that the process was stopped or the machine asleep, and so counts for little.
class Watchdog {
 public:
  explicit Watchdog(Clock clock) : clock_(clock) {}

  // `signs_of_life` is a count that rises with each.
  bool has_expired(std::size_t signs_of_life, double limit_seconds) {
    const double time = clock_();
    const double gap = std::min(time - last_look_, limit_seconds / fewest_looks);
    silence_ = signs_of_life == signs_seen_ ? silence_ + gap : 0;
    signs_seen_ = signs_of_life;
    last_look_ = time;
    return silence_ > limit_seconds;
  }

 private:
  static constexpr double fewest_looks = 10;

  Clock clock_;
  std::size_t signs_seen_ = SIZE_MAX;  // so the first look begins the count
  double last_look_ = 0;
  double silence_ = 0;
};

// For timed waits. A year stands for any longer time, which the clock's type could not hold.
inline std::chrono::nanoseconds as_duration(double seconds) {
  return std::chrono::nanoseconds(static_cast<long long>(std::clamp(seconds, 0.0, 3e7) * 1e9));
}

}  // namespace hetero::detail
