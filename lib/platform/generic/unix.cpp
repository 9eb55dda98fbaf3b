// What linux/ finds out, for a POSIX system that is not Linux: the whole machine, with no quota.
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <thread>

#include "platform/cores.hpp"
#include "platform/memory.hpp"
#include "platform/posix/inherited_drivers.hpp"

namespace hetero::detail {

int allowed_cores() { return std::max(1, int(std::thread::hardware_concurrency())); }
Affinities affinities(int otherwise) { return {otherwise, otherwise}; }
bool is_pinned_by_openmp() { return false; }
void unpin_this_thread() {}

void prefer_huge_pages(std::byte* /*memory*/, std::size_t /*bytes*/) {}
double available_memory() { return double(sysconf(_SC_PHYS_PAGES)) * double(sysconf(_SC_PAGESIZE)); }
double address_space_left() { return HUGE_VAL; }

double peak_memory() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return 1024 * double(usage.ru_maxrss);
}

bool has_inherited_driver() { return false; }

}  // namespace hetero::detail
