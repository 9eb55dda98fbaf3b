// Where the pool's helper threads come from.
#pragma once

#include <functional>
#include <memory>

namespace hetero::detail {

class Spawner {
 public:
  virtual ~Spawner() = default;

  // The most threads that the host allows just now.
  [[nodiscard]] virtual int limit() const = 0;

  // Runs the function on another thread, when one is free, which may be never. Throws if there is none.
  virtual void spawn(std::function<void()> function) = 0;
};

// oneTBB's workers, in an arena of our own that starts with the first call that needs it.
std::unique_ptr<Spawner> make_tbb_spawner(int threads);

// Threads of our own: for a forked child, where oneTBB's workers are gone and its locks may be held.
std::unique_ptr<Spawner> make_plain_spawner();

}  // namespace hetero::detail
