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
std::atomic<bool> driver_started{false};
std::atomic<bool> driver_threads_lost{false};
std::atomic<bool> exiting{false};

[[maybe_unused]] const int watching_forks = pthread_atfork(nullptr, nullptr, [] {
  ++forks;
  threads_lost = threads_started.load();
  driver_threads_lost = driver_started.load();
});

}  // namespace

int fork_generation() { return forks.load(std::memory_order_relaxed); }

void note_threads_started() { threads_started = true; }
void note_driver_started() { threads_started = driver_started = true; }
bool has_started_driver() { return driver_started; }

bool threads_were_lost() { return threads_lost; }
bool driver_threads_were_lost() { return driver_threads_lost; }
bool drivers_were_lost() { return driver_threads_lost || has_inherited_driver(); }

void watch_for_exit() {
  // Handlers cannot be removed, and drivers have made all their objects after a few builds.
  static std::atomic<int> left{64};
  if (left > 0 && left-- > 0) std::atexit([] { exiting = true; });
}

bool is_exiting() { return exiting; }

const bool threads_run_during_exit = true;

}  // namespace hetero::detail
