// Tests a routine's result in O(n^2), by multiplying both sides of its equations by a random vector.
#pragma once

#include "core/cpu_tile.hpp"
#include "ops/routine/routine.hpp"

namespace hetero::detail {

struct Misfit {
  // The largest difference between the sides, in units of what rounding leaves in that row. It is not finite
  // if the data are not, or are too large or too small to be squared.
  double size = 0;
  bool is_evidence = false;  // zeros would come from a broken kernel too

  // Honest results stay near 1 or below.
  [[nodiscard]] bool is_plausible() const { return size <= 4; }
};

// `run` does a tile on up to `threads` threads.
Misfit misfit_of(std::span<const Equation> equations, Type type, Pivots pivots, std::uint32_t seed,
                 int threads, const std::function<void(CpuTile&)>& run);

}  // namespace hetero::detail
