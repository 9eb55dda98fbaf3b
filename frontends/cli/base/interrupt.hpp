// Ctrl-C. Work that can stop unwinds; work that cannot, such as a call into a driver, is left behind.
#pragma once

#include <stop_token>

namespace hetero::cli {

// From now on Ctrl-C and other requests to end ask for a stop, and end the process if it has not ended by
// itself a moment later.
void watch_for_interrupts();

std::stop_token interrupt_token();

void throw_if_interrupted();

[[noreturn]] void exit_as_interrupted();

// While one of these lives, the process is not ended from outside. Its owner has something to clean up,
// and calls throw_if_interrupted often.
class CleanupPending {
 public:
  CleanupPending();
  CleanupPending(const CleanupPending&) = delete;
  CleanupPending& operator=(const CleanupPending&) = delete;
  ~CleanupPending();
};

}  // namespace hetero::cli
