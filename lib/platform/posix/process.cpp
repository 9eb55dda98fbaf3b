#include "platform/process.hpp"

#include <pthread.h>

#include <atomic>
#include <cstdlib>

#include "platform/posix/inherited_drivers.hpp"

namespace hetero::detail {
namespace {

std::atomic<int> forks{0};
std::atomic<bool> threads_started{false};
std::atomic<bool> threads_lost{false};
std::atomic<bool> exiting{false};

[[maybe_unused]] const int watching_forks = pthread_atfork(nullptr, nullptr, [] {
  ++forks;
  threads_lost = threads_started.load();
});

}  // namespace

int fork_generation() { return forks.load(std::memory_order_relaxed); }

void note_threads_started() { threads_started = true; }

bool drivers_were_lost() { return threads_lost || has_inherited_driver(); }

bool threads_were_lost() { return threads_lost; }

void watch_for_exit() {
  // Handlers cannot be removed, and drivers have made all their objects after a few builds.
  static std::atomic<int> left{64};
  if (left > 0 && left-- > 0) std::atexit([] { exiting = true; });
}

bool is_exiting() { return exiting; }

const bool threads_run_during_exit = true;

}  // namespace hetero::detail
