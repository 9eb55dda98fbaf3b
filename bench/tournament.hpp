// Runs contenders on products, as Google benchmarks: one case for each pair, with the rounds as repetitions.
#pragma once

#include <optional>
#include <vector>

#include "ceilings.hpp"
#include "entries.hpp"
#include "output.hpp"

namespace bench {

struct Rules {
  int rounds = 3;
  OutputWishes output{};
  std::optional<Ceilings> ceilings{};
};

// Returns false if a contender failed or gave a wrong result. Throws std::invalid_argument if nothing ran.
bool run_tournament(const std::vector<Match>& matches, const Rules& rules);

}  // namespace bench
