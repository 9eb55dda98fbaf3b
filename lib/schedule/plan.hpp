// The split that a call starts from.
#pragma once

#include <span>

#include "schedule/rates.hpp"

namespace hetero::detail {

struct Plan {
  std::vector<std::vector<Box>> tiles;  // for each worker, in order; the CPU's region is one tile
  std::vector<double> seconds;          // when each worker is predicted to finish; 0 if it has nothing
  double total_seconds = 0;
};

// Follows the shares as nearly as whole rows or columns allow.
Plan fixed_plan(const Workload& workload, std::span<const Profile> profiles, std::span<const double> shares);

// Shares with which the workers `taking_part` finish together. One that would only slow the call gets
// nothing, as long as `fewest_workers` remain.
Plan balanced_plan(const Workload& workload, std::span<const Profile> profiles,
                   const std::vector<bool>& taking_part, int fewest_workers = 1);

}  // namespace hetero::detail
