// Keeps drivers away from the host's signals. Only on Linux is there anything to do.
#pragma once

#include <array>
#include <csignal>

namespace hetero::detail {

// Undoes the handlers that a driver, or a library that it links with, installs while this lives: PoCL and
// LLVM install a dozen. PoCL's for SIGFPE keeps a kernel's division by zero from trapping, as OpenCL asks, so
// it stays in force for drivers' threads.
class SignalGuard {
 public:
  SignalGuard();
  SignalGuard(const SignalGuard&) = delete;
  SignalGuard& operator=(const SignalGuard&) = delete;
  ~SignalGuard();  // NOLINT(performance-trivially-destructible): not on Linux

#if defined(__linux__)
 private:
  static constexpr int standard_signals = 32;
  std::array<struct sigaction, standard_signals> before_{};
  stack_t signal_stack_{};
#endif
};

// Marks this thread, and so those that it starts, as a driver's. The host's signals go to other threads.
void become_driver_thread();

}  // namespace hetero::detail
