// Clocks for the benchmarks.
#pragma once

#include <functional>
#include <vector>

namespace bench {

double median(std::vector<double> values);

// Calls `call` for about `budget` seconds, and at least once. Returns the median seconds of a call.
double time_calls(double budget, const std::function<void()>& call);

// Returns once the process's other threads have stopped spinning, or after a second.
void wait_until_idle();

}  // namespace bench
