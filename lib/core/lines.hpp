// Memory as it is copied, with no regard to what it holds.
#pragma once

#include <cstddef>

#include "core/box.hpp"

namespace hetero::detail {

// Equally spaced stretches of memory: a matrix's columns, or its rows.
struct Lines {
  const std::byte* data = nullptr;
  Index bytes = 0;
  Index count = 0;
  Index pitch = 0;

  bool operator==(const Lines&) const = default;

  [[nodiscard]] Index total_bytes() const { return bytes * count; }
  [[nodiscard]] Index span_bytes() const { return (count - 1) * pitch + bytes; }
};

// Several sets of lines, `stride` bytes apart: the matrices of a batch.
struct Stack {
  Lines lines;
  Index count = 1;
  Index stride = 0;

  [[nodiscard]] Index total_bytes() const { return count * lines.total_bytes(); }

  // One line over all of it, gaps included.
  [[nodiscard]] Lines span() const {
    const Index bytes = (count - 1) * stride + lines.span_bytes();
    return {lines.data, bytes, 1, bytes};
  }

  // The same bytes in the same order, in as few sets as can hold them.
  [[nodiscard]] Stack flattened() const {
    if (lines.pitch == lines.bytes && count > 1 && stride != lines.total_bytes())
      return {{lines.data, lines.total_bytes(), count, stride}};
    if (lines.pitch == lines.bytes) return {{lines.data, total_bytes(), 1, total_bytes()}};
    if (count == 1) return *this;
    if (stride == lines.count * lines.pitch)
      return {{lines.data, lines.bytes, lines.count * count, lines.pitch}};
    return *this;
  }
};

}  // namespace hetero::detail
