#include "platform/memory.hpp"

#include <algorithm>
#include <cmath>

#include "platform/windows/win32.hpp"
// It needs windows.h first.
#include <psapi.h>

namespace hetero::detail {

// Large pages need a privilege that users do not have.
void prefer_huge_pages(std::byte* /*memory*/, std::size_t /*bytes*/) {}

double available_memory() {
  MEMORYSTATUSEX status{};
  status.dwLength = sizeof status;
  GlobalMemoryStatusEx(&status);
  // The second is what the process may still commit.
  return double(std::min(status.ullAvailPhys, status.ullAvailPageFile));
}

double address_space_left() { return HUGE_VAL; }

double peak_memory() {
  PROCESS_MEMORY_COUNTERS counters{};
  GetProcessMemoryInfo(GetCurrentProcess(), &counters, sizeof counters);
  return double(counters.PeakWorkingSetSize);
}

}  // namespace hetero::detail
