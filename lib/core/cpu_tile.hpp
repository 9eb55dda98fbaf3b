// What the executor needs from the CPU's side of a step.
#pragma once

#include <functional>

namespace hetero::detail {

// Called every fraction of a millisecond during a tile, so that staging and merging go first. Returns false
// when the call is ending, and the tile must be left as it is.
using Pause = std::function<bool()>;

// One tile, which any number of the pool's threads work on together.
class CpuTile {
 public:
  virtual ~CpuTile() = default;

  // How many threads are worth waking. Only those with a lower number may call work().
  [[nodiscard]] virtual int threads() const = 0;

  // Returns when nothing is left to start. The tile is finished when every thread that came has returned.
  virtual void work(int thread, const Pause& pause) = 0;

  // The part that has been started, from 0 to 1.
  [[nodiscard]] virtual double progress() const { return 0; }
};

}  // namespace hetero::detail
