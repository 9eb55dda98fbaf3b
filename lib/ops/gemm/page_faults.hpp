// A C that is only written is often fresh memory, whose pages the system clears as they are first touched. In
// a merge, several threads would meet in each huge page and all clear it.
#pragma once

#include <atomic>

#include "core/assignment.hpp"
#include "core/problem.hpp"

namespace hetero::detail {

// A task that touches the tile's pages while the device multiplies; or null, if that is not worth it.
inline std::shared_ptr<HostTask> fault_in(const Problem& problem, const Box& tile) {
  // An allocator reuses smaller blocks.
  constexpr Index least_bytes = 32 << 20;
  constexpr Index page_bytes = 4096;
  constexpr Index bytes_per_chunk = 4 << 20;
  if (problem.beta != 0.0 || problem.c_lines().total_bytes() < least_bytes) return nullptr;
  const Problem part = problem.part(tile);
  const Index chunks = std::min(part.n, ceil_div(part.c_lines().span_bytes(), bytes_per_chunk));
  return std::make_shared<HostTask>(std::nullopt, tile, int(chunks), [=](int chunk) {
    const Range cols = part_of(part.n, chunks, chunk);
    for (Index col = cols.begin; col < cols.end; ++col) {
      const Range rows = part.triangle.rows_in(col, {0, part.m});
      for (Index row = rows.begin; row < rows.end; row += page_bytes / element_bytes(part.c_type())) {
        // It changes nothing, even if another worker has taken the tile over.
        std::byte zero{};
        std::atomic_ref(*part.c_at(row, col)).compare_exchange_strong(zero, zero, std::memory_order_relaxed);
      }
    }
  });
}

}  // namespace hetero::detail
