// A matrix that devices may keep a copy of. They drop it once the handle has expired.
#pragma once

#include <cstdint>
#include <memory>
#include <span>

#include "core/lines.hpp"

namespace hetero::detail {

struct KeptMatrix : Lines {
  // Each part is copied when it is first read, as is best within one product. Otherwise all is copied at
  // once.
  bool block_by_block = false;

  [[nodiscard]] bool contains(const Lines& block) const {
    const auto offset =
        Index(reinterpret_cast<std::uintptr_t>(block.data) - reinterpret_cast<std::uintptr_t>(data));
    if (block.count == 0 || offset < 0 || offset + block.span_bytes() > span_bytes()) return false;
    if (pitch == bytes) return true;
    return (block.count == 1 || block.pitch == pitch) && offset % pitch + block.bytes <= bytes;
  }
};
using KeptHandle = std::shared_ptr<const KeptMatrix>;

// The last of `handles` whose matrix contains the block, if there is one.
inline KeptHandle handle_of(const Lines& block, std::span<const KeptHandle> handles) {
  KeptHandle found;
  for (const KeptHandle& handle : handles) {
    if (handle && handle->contains(block)) found = handle;
  }
  return found;
}

}  // namespace hetero::detail
