#include "platform/cores.hpp"

#include <bit>

#include "platform/windows/limits.hpp"
#include "platform/windows/win32.hpp"

namespace hetero::detail {
namespace {

CoreLimits core_limits() {
  DWORD_PTR process = 0;
  DWORD_PTR group = 0;
  GetProcessAffinityMask(GetCurrentProcess(), &process, &group);
  JOBOBJECT_CPU_RATE_CONTROL_INFORMATION rate{};
  QueryInformationJobObject(nullptr, JobObjectCpuRateControlInformation, &rate, sizeof rate, nullptr);
  const bool is_capped = (rate.ControlFlags & JOB_OBJECT_CPU_RATE_CONTROL_HARD_CAP) != 0;
  return {.in_all_groups = int(GetActiveProcessorCount(ALL_PROCESSOR_GROUPS)),
          .in_own_group = std::popcount(group),
          .in_affinity = std::popcount(process),
          .rate_cap = is_capped ? int(rate.CpuRate) : CoreLimits::whole_machine};
}

}  // namespace

int allowed_cores() { return cores_within(core_limits()); }

Affinities affinities(int /*otherwise*/) {
  CoreLimits limits = core_limits();
  limits.rate_cap = CoreLimits::whole_machine;
  return {cores_within(limits), limits.in_all_groups};
}

// A new thread gets the affinity of the process, not that of its creator.
bool is_pinned_by_openmp() { return false; }
void unpin_this_thread() {}

}  // namespace hetero::detail
