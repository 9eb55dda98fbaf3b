// Hints about memory.
#pragma once

#include <cstddef>

namespace hetero::detail {

// Asks for huge pages under this memory. Touching it for the first time is then many times quicker.
void prefer_huge_pages(std::byte* memory, std::size_t bytes);

inline constexpr std::size_t huge_page_bytes = 2 << 20;

}  // namespace hetero::detail
