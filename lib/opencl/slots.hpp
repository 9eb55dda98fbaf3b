// How large the pinned staging slots of a call are.
#pragma once

#include <bit>

#include "core/box.hpp"

namespace hetero::detail {

// Each transfer has a fixed cost, so slots grow with the call; but a small call must not pin much, and
// many devices together no more than three do.
inline Index slot_bytes_for(double total_bytes, int devices) {
  constexpr double smallest = 512 << 10;
  const double largest = std::max(smallest, double(8 << 20) * std::min(1.0, 3.0 / devices));
  return Index(std::bit_floor(std::uint64_t(std::clamp(total_bytes / 20, smallest, largest))));
}

// A slot is staged or merged in this many chunks, so that every thread gets some.
inline constexpr Index chunks_per_slot = 32;

}  // namespace hetero::detail
