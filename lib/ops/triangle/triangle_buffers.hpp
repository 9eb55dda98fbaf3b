// What a device holds for a triangle and for tiles of `width` columns, with any multiply kernel.
#pragma once

#include "ops/gemm/kernel_spec.hpp"

namespace hetero::detail {

struct TriangleBuffers {
  // So many let uploading, computing and downloading overlap.
  static constexpr int tiles_in_flight = 2;
  static constexpr int raw_panels = 3;

  TriangleBuffers(Type type, Index order, Index block, Index cols = widest_block)
      : block_size(block),
        width(cols),
        diagonal(block * order * element_bytes(type)),
        tile(cols * order * element_bytes(type)),
        sums(cols * (order + widest_block) * element_bytes(type)) {
    const Index packed_line = round_up(block * reals_per_element(type), deepest_stage) * sizeof(double);
    packed_rows = cols * reals_per_element(type) * packed_line;
    for (Index rows = order - block; rows > 0; rows -= block)
      packed_panels += round_up(rows, widest_block) * packed_line;
  }

  [[nodiscard]] Index total() const {
    return (1 + raw_panels) * diagonal + 2 * tile * tiles_in_flight + sums + packed_rows + packed_panels;
  }
  [[nodiscard]] bool fit(Index memory, Index largest_buffer) const {
    return total() <= memory && std::max({diagonal, sums, packed_rows, packed_panels}) <= largest_buffer;
  }

  Index block_size;
  Index width;
  // The rest are bytes.
  Index diagonal;  // all its blocks side by side; or one panel, which is what follows a block in its columns
  Index tile;      // of B, or of the result
  Index sums;
  Index packed_rows = 0;  // of a tile, at one block
  Index packed_panels = 0;
};

}  // namespace hetero::detail
