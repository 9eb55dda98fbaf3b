#include "platform/memory.hpp"

#include <sys/mman.h>

namespace hetero::detail {

void prefer_huge_pages(std::byte* memory, std::size_t bytes) { madvise(memory, bytes, MADV_HUGEPAGE); }

}  // namespace hetero::detail
