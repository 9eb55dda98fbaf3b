#include "platform/memory.hpp"

#include <sys/mman.h>
#include <sys/resource.h>

#include "platform/linux/address_space.hpp"
#include "platform/linux/limits.hpp"

namespace hetero::detail {

void prefer_huge_pages(std::byte* memory, std::size_t bytes) { madvise(memory, bytes, MADV_HUGEPAGE); }

double available_memory() { return memory_within_limits("/"); }

double address_space_left() { return room_within_rlimits(); }

double peak_memory() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return 1024 * double(usage.ru_maxrss);
}

}  // namespace hetero::detail
