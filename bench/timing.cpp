#include "timing.hpp"

#include <benchmark/benchmark.h>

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

double Timer::operator()(const std::function<void()>& call, const std::function<void()>& prepare) const {
  double calls = 0;
  double start = now();
  while (state_ != nullptr ? state_->KeepRunning() : calls == 0 || now() - start < seconds_) {
    if (prepare) {
      const double paused = now();
      if (state_ != nullptr) state_->PauseTiming();
      prepare();
      if (state_ != nullptr) state_->ResumeTiming();
      start += now() - paused;
    }
    call();
    ++calls;
  }
  return (now() - start) / calls;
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
