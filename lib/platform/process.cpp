#include "platform/process.hpp"

#include <pthread.h>

#include <atomic>
#include <cstdlib>

namespace hetero::detail {
namespace {

std::atomic<int> forks{0};
std::atomic<bool> threads_started{false};
std::atomic<bool> threads_lost{false};
std::atomic<bool> exiting{false};

}  // namespace

int fork_generation() {
  [[maybe_unused]] static const int watching = pthread_atfork(nullptr, nullptr, [] {
    ++forks;
    threads_lost = threads_started.load();
  });
  return forks.load(std::memory_order_relaxed);
}

void note_threads_started() {
  fork_generation();
  threads_started = true;
}

bool threads_were_lost() { return threads_lost; }

void watch_for_exit() {
  // Handlers cannot be removed, and drivers have made all their objects after a few builds.
  static std::atomic<int> left{64};
  if (left > 0 && left-- > 0) std::atexit([] { exiting = true; });
}

bool is_exiting() { return exiting; }

}  // namespace hetero::detail
