// Keeps drivers away from the host's signals.
#pragma once

#include <array>
#include <csignal>

namespace hetero::detail {

// Undoes the handlers that a driver installs while this lives. PoCL and LLVM install a dozen, one of which
// hides integer division by zero. Handlers in code that was loaded before the first guard are the host's,
// and stay even if they are new.
class SignalGuard {
 public:
  SignalGuard();
  SignalGuard(const SignalGuard&) = delete;
  SignalGuard& operator=(const SignalGuard&) = delete;
  ~SignalGuard();

 private:
  static constexpr int standard_signals = 32;
  std::array<struct sigaction, standard_signals> before_{};
  stack_t signal_stack_{};
};

// So that the host's handlers run on the host's threads, not on this one or those that it starts.
void block_signals_on_this_thread();

}  // namespace hetero::detail
