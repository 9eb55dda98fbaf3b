// The comparison table of one product.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "ceilings.hpp"
#include "contender.hpp"

namespace bench {

// What one contender did on one product.
struct Result {
  const Contender* contender = nullptr;
  std::vector<Sample> samples{};  // one for each round
  std::optional<std::string> failure{};
};

std::string format_table(const Product& product, const std::vector<Result>& results,
                         const std::optional<Ceilings>& ceilings);

}  // namespace bench
