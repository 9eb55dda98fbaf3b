// Decides from a multiply's size alone whether devices are worth a thought, and whether to start them.
#pragma once

#include <atomic>

#include "core/problem.hpp"
#include "executor/executor.hpp"

namespace hetero::detail {

class DeviceGate {
 public:
  Start start_for(const Problem& problem) {
    const double flops = problem.flops();
    if (flops <= quicker_on_cpu_[int(problem.type)]) return Start::never;
    return flops >= large_call_flops && (large_flops_ += flops) >= flops_worth_a_driver ? Start::in_background
                                                                                        : Start::if_started;
  }

  // What the CPU finishes before any device call has ever returned needs no planning, which would add a
  // fifth.
  void learn(const Problem& problem, const Report& report) {
    if (report.seconds >= quickest_device_call_) return;
    if (report.workers.front().share < 1) {
      quickest_device_call_ = report.seconds;
      for (auto& flops : quicker_on_cpu_) flops = 0;
    } else if (problem.flops() > quicker_on_cpu_[int(problem.type)]) {
      quicker_on_cpu_[int(problem.type)] = problem.flops();
    }
  }

 private:
  // Starting a driver takes a good part of a second, and hundreds of MiB. It begins once calls of about
  // 460 x 460 x 460 or more have added up to one of 1000 x 1000 x 1000.
  static constexpr double large_call_flops = 2e8;
  static constexpr double flops_worth_a_driver = 2e9;

  std::atomic<double> large_flops_{0};
  std::atomic<double> quickest_device_call_{200e-6};     // seconds; until a quicker one is seen
  std::array<std::atomic<double>, 4> quicker_on_cpu_{};  // flops, for each type
};

}  // namespace hetero::detail
