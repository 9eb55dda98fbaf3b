#include "base/interrupt.hpp"

#include <atomic>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <thread>

#include "base/errors.hpp"
#include "platform/console.hpp"

namespace hetero::cli {
namespace {

// Long enough for a multiply to finish its running tiles.
constexpr std::chrono::milliseconds time_to_unwind{1000};

std::atomic<int> pending_cleanups{0};

std::stop_source& interrupt_source() {
  static auto* const source = new std::stop_source;  // never destroyed: the handler outlives main
  return *source;
}

void stop_then_exit() {
  interrupt_source().request_stop();
  do {
    std::this_thread::sleep_for(time_to_unwind);
  } while (pending_cleanups > 0);
  exit_as_interrupted();
}

}  // namespace

void watch_for_interrupts() { detail::on_interrupt(stop_then_exit); }

std::stop_token interrupt_token() { return interrupt_source().get_token(); }

void throw_if_interrupted() {
  if (interrupt_source().stop_requested()) throw RunError("interrupted");
}

void exit_as_interrupted() {
  std::fputs(detail::stderr_is_terminal() ? "\nhetero_gemm: interrupted\n" : "hetero_gemm: interrupted\n",
             stderr);
  std::_Exit(exit_interrupted);
}

CleanupPending::CleanupPending() { ++pending_cleanups; }
CleanupPending::~CleanupPending() { --pending_cleanups; }

}  // namespace hetero::cli
