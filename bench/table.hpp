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

// Names OpenBLAS's kernels, and warns if they lack the instruction set that libhetero's CPU kernel has.
std::string remark_on_openblas(std::string_view core, std::string_view cpu_kernel);

}  // namespace bench
