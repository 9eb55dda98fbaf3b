#pragma once

#include <algorithm>
#include <chrono>

#include "platform/time.hpp"

namespace hetero::detail {

// What time limits and rests are measured by: now(), unless a test passes in its own.
using Clock = double (*)();

class Deadline {
 public:
  Deadline(Clock clock, double seconds) : clock_(clock), time_(clock() + seconds) {}
  [[nodiscard]] bool has_passed() const { return clock_() > time_; }

 private:
  Clock clock_;
  double time_;
};

// For timed waits. A year stands for any longer time, which the clock's type could not hold.
inline std::chrono::nanoseconds as_duration(double seconds) {
  return std::chrono::nanoseconds(static_cast<long long>(std::clamp(seconds, 0.0, 3e7) * 1e9));
}

}  // namespace hetero::detail
