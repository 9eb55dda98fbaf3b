// How many cores Windows leaves to a process. It puts them in processor groups of at most 64.
#pragma once

#include <algorithm>

namespace hetero::detail {

struct CoreLimits {
  static constexpr int whole_machine = 10'000;

  int in_all_groups = 1;
  int in_own_group = 1;  // this and the next are 0 for a process with threads in several groups
  int in_affinity = 1;
  int rate_cap = whole_machine;  // a job's or a container's share of the machine's time
};

// An affinity mask covers one group. Unless it leaves cores out, oneTBB spreads its workers over all groups.
inline int cores_within(const CoreLimits& limits) {
  const int cores = limits.in_affinity < limits.in_own_group ? limits.in_affinity : limits.in_all_groups;
  const int quota = (limits.in_all_groups * limits.rate_cap - 1) / CoreLimits::whole_machine + 1;
  return std::max(1, std::min(cores, quota));
}

}  // namespace hetero::detail
