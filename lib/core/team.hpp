// The threads that serve one call.
#pragma once

#include <functional>

namespace hetero::detail {

class Team {
 public:
  virtual ~Team() = default;

  // The most threads that the host allows just now.
  [[nodiscard]] virtual int limit() const = 0;

  // Runs serve(0) on this thread, and serve(1) ... serve(threads - 1) on others as they become free. One
  // that has not begun when serve(0) returns never does, so serve(0) must be able to do everything alone.
  // `serve` must not throw.
  virtual void run(int threads, const std::function<void(int)>& serve) = 0;
};

}  // namespace hetero::detail
