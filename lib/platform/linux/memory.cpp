#include "platform/memory.hpp"

#include <sys/mman.h>
#include <sys/resource.h>

#include "platform/linux/limits.hpp"

namespace hetero::detail {

void prefer_huge_pages(std::byte* memory, std::size_t bytes) { madvise(memory, bytes, MADV_HUGEPAGE); }

double available_memory() { return memory_within_limits("/"); }

double peak_memory() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return 1024 * double(usage.ru_maxrss);
}

}  // namespace hetero::detail
