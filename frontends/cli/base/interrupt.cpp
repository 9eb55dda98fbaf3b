#include "base/interrupt.hpp"

#include <semaphore.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <thread>

#include "base/errors.hpp"

namespace hetero::cli {
namespace {

// Long enough for a multiply to finish its running tiles.
constexpr std::chrono::milliseconds time_to_unwind{1000};

sem_t signal_arrived;
std::atomic<int> pending_cleanups{0};

std::stop_source& interrupt_source() {
  static auto* const source = new std::stop_source;  // never destroyed: the watcher outlives main
  return *source;
}

// A handler may do next to nothing, so it wakes a thread that does the rest.
void wake_watcher(int /*signal*/) { sem_post(&signal_arrived); }

void watch() {
  while (sem_wait(&signal_arrived) != 0) continue;
  interrupt_source().request_stop();
  do {
    std::this_thread::sleep_for(time_to_unwind);
  } while (pending_cleanups > 0);
  exit_as_interrupted();
}

}  // namespace

void watch_for_interrupts() {
  sem_init(&signal_arrived, 0, 0);
  std::thread(watch).detach();
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
    // nohup asks for SIGHUP to stay ignored.
    if (std::signal(signal, wake_watcher) == SIG_IGN && signal == SIGHUP) std::signal(signal, SIG_IGN);
  }
  // A file size limit then fails the write, as a full disk does, and the unfinished file is removed.
  std::signal(SIGXFSZ, SIG_IGN);
}

std::stop_token interrupt_token() { return interrupt_source().get_token(); }

void throw_if_interrupted() {
  if (interrupt_source().stop_requested()) throw RunError("interrupted");
}

void exit_as_interrupted() {
  std::fputs(isatty(STDERR_FILENO) ? "\nhetero_gemm: interrupted\n" : "hetero_gemm: interrupted\n", stderr);
  std::_Exit(exit_interrupted);
}

CleanupPending::CleanupPending() { ++pending_cleanups; }
CleanupPending::~CleanupPending() { --pending_cleanups; }

}  // namespace hetero::cli
