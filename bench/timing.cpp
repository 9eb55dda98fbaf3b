#include "timing.hpp"

#include <algorithm>
#include <chrono>
#include <thread>

#include "platform/time.hpp"

namespace bench {

using hetero::detail::now;
using hetero::detail::processor_seconds;

double median(std::vector<double> values) {
  std::sort(values.begin(), values.end());
  return (values[values.size() / 2] + values[(values.size() - 1) / 2]) / 2;
}

double time_calls(double budget, const std::function<void()>& call) {
  constexpr double shortest_batch = 50e-6;  // a thousand times the cost of reading the clock
  std::vector<double> times;
  int batch = 1;
  double spent = 0;
  do {
    const double start = now();
    for (int i = 0; i < batch; ++i) call();
    const double seconds = now() - start;
    times.push_back(seconds / batch);
    spent += seconds;
    if (seconds < shortest_batch) batch *= 2;
  } while (spent < budget);
  return median(std::move(times));
}

void wait_until_idle() {
  constexpr int slices_per_second = 50;  // some kernels count processor time in steps of 10 ms
  for (int slice = 0; slice < slices_per_second; ++slice) {
    const double before = processor_seconds();
    std::this_thread::sleep_for(std::chrono::milliseconds(1000 / slices_per_second));
    if (processor_seconds() - before < 0.1 / slices_per_second) return;
  }
}

}  // namespace bench
