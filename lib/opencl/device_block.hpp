// A block, with the buffer that holds it.
#pragma once

#include "core/block.hpp"
#include "opencl/buffers.hpp"

namespace hetero::detail {

struct DeviceBlock {
  SharedBuffer buffer;
  Block block;
  Index offset = 0;  // of its matrix, in elements

  // The device's copy of a block, whose lines begin `offset` bytes into the buffer and lie `pitch` bytes
  // apart.
  static DeviceBlock copy_of(const Block& host, SharedBuffer buffer, Index offset, Index pitch) {
    const Index size = element_bytes(host.type);
    Block block = host.gapless_in(nullptr);
    (host.is_col_major() ? block.col_stride : block.row_stride) = pitch / size;
    return {std::move(buffer), block, offset / size};
  }
  static DeviceBlock copy_of(const Block& host, SharedBuffer buffer) {
    return {std::move(buffer), host.gapless_in(nullptr)};
  }

  [[nodiscard]] DeviceBlock transposed() const { return {buffer, block.transposed(), offset}; }
  [[nodiscard]] Index first_element() const {
    return offset + block.top * block.row_stride + block.left * block.col_stride;
  }
};

}  // namespace hetero::detail
