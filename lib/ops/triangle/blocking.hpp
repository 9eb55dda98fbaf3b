// The order of a blocked solve or factorisation. The diagonal blocks are finished one after another, and each
// is followed by one product that brings later ones up to date.
#pragma once

#include "core/box.hpp"

namespace hetero::detail {

struct Blocking {
  // A left-looking product writes only the next block, so each entry comes back from a device once, but it
  // reads all the finished ones. The recursive order's products are large and square, and move least in all.
  enum Order { left_looking, recursive };

  Index length;
  Index size;
  Order order;

  struct Update {
    Range target;
    Range source;  // finished, and ends where the target begins
  };

  [[nodiscard]] Index count() const { return ceil_div(length, size); }
  [[nodiscard]] Range block(Index index) const {
    return {index * size, std::min(length, (index + 1) * size)};
  }

  // The last that this block needs. Empty for the first block, and beyond the last.
  [[nodiscard]] Update before(Index index) const {
    if (index == 0 || index == count()) return {};
    if (order == left_looking) return {block(index), {0, index * size}};
    // The block begins the second half of a node of the recursion, whose halves have this many.
    const Index half = index & -index;
    return {{index * size, std::min(length, (index + half) * size)}, {(index - half) * size, index * size}};
  }
};

}  // namespace hetero::detail
