// The library's own threads.
#pragma once

#include <functional>
#include <future>

#if !defined(_WIN32)
#include <pthread.h>
#endif

namespace hetero::detail {

// Unlike std::thread, it does not take the main thread's stack size, which a cluster may set to gigabytes,
// nor the one core to which OpenMP may have pinned its creator.
class Thread {
 public:
  // Throws std::system_error if the system refuses. `function` must not throw.
  explicit Thread(std::function<void()> function);
  Thread(const Thread&) = delete;
  Thread& operator=(const Thread&) = delete;
  // Leaves it running, unless it has been joined.
  ~Thread();

  void join();

 private:
  // Twice the usual, since a driver's compiler runs on it.
  static constexpr std::size_t stack_bytes = 16 << 20;

#if defined(_WIN32)
  std::future<void> returned_;
#else
  pthread_t handle_{};
  bool joined_ = false;
#endif
};

// Whether the limits on processes and memory leave room for this many more threads of the default kind.
bool has_room_for_threads(int count);

// How many more fit in spare_address_space().
int affordable_threads();

}  // namespace hetero::detail
