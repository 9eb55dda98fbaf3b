// Who plays on which product, and why whoever was asked for does not.
#pragma once

#include "contender.hpp"

namespace bench {

struct Match {
  Product product;
  Contenders contenders;
  std::vector<std::string> absences{};
};

struct Wanted {
  std::vector<std::string> names;  // of contenders or groups
  bool is_default = false;         // nobody asked for these, so those that do not apply go unmentioned
  double cpu_limit_gflop = 0;      // a contender that would leave the CPU more than this sits out
};

// Throws std::invalid_argument for a name that nothing here answers to.
void check_names(const Contenders& all, const Wanted& wanted);

Match match_on(const Product& product, const Contenders& all, const Wanted& wanted);

}  // namespace bench
