// Runs contenders on products, as Google benchmarks, and prints a table as each product ends.
#pragma once

#include <optional>
#include <vector>

#include "ceilings.hpp"
#include "contender.hpp"

namespace bench {

struct Rules {
  int rounds = 3;              // the contenders take turns, so that a noisy moment hits them alike
  double turn_seconds = 0.1;   // a turn is at least one call
  double cpu_limit_gflop = 0;  // a contender that would leave the CPU more than this sits out
  std::optional<Ceilings> ceilings{};
};

// Returns false if a contender failed or gave a wrong result.
bool run_tournament(const std::vector<Product>& products, const Contenders& contenders, const Rules& rules);

}  // namespace bench
