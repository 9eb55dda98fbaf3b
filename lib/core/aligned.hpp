// Uninitialised memory that starts on a page.
#pragma once

#include <cstddef>
#include <memory>
#include <new>

namespace hetero::detail {

inline constexpr std::align_val_t page_alignment{4096};

struct FreeAligned {
  void operator()(std::byte* memory) const noexcept { ::operator delete(memory, page_alignment); }
};

using AlignedBytes = std::unique_ptr<std::byte, FreeAligned>;

inline AlignedBytes allocate_aligned(std::size_t bytes) {
  return AlignedBytes(static_cast<std::byte*>(::operator new(bytes, page_alignment)));
}

}  // namespace hetero::detail
