// Clocks for the benchmarks.
#pragma once

#include <functional>
#include <vector>

namespace benchmark {
class State;
}

namespace bench {

double median(std::vector<double> values);

// Repeats a call, and gives its mean seconds of real time.
class Timer {
 public:
  // For about this long, and at least once.
  explicit Timer(double seconds = 0) : seconds_(seconds) {}
  // As often as Google Benchmark asks, and on its clock too. Such a timer serves once.
  explicit Timer(benchmark::State& state) : state_(&state) {}

  // `prepare` comes before each call, off the clock.
  double operator()(const std::function<void()>& call, const std::function<void()>& prepare = {}) const;

 private:
  double seconds_ = 0;
  benchmark::State* state_ = nullptr;
};

// Returns once the process's other threads have stopped spinning, or after a second.
void wait_until_idle();

}  // namespace bench
