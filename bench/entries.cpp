#include "entries.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

namespace bench {
namespace {

bool answers_to(const Contender& contender, const std::string& name) {
  return name == "all" || name == contender.name || name == contender.group;
}

bool applies(const Contender& contender, const Product& product) {
  return (product.routine == Routine::gemm ? contender.takes_gemm : contender.takes_routines) &&
         (product.count == 1 || contender.takes_batches) && (!product.is_half() || contender.takes_halves) &&
         contender.suits(product);
}

}  // namespace

void check_names(const Contenders& all, const Wanted& wanted) {
  // A group may be empty on this machine.
  const std::set<std::string> groups{"sides", "splits", "variants", "emulation", "peers", "floor", "kernels"};
  for (const std::string& name : wanted.names) {
    if (groups.contains(name) ||
        std::ranges::any_of(all, [&](const Contender& each) { return answers_to(each, name); }))
      continue;
    std::set<std::string> known;
    for (const Contender& contender : all) known.insert(contender.name);
    throw std::invalid_argument(
        fmt::format("no contender '{}' here; there are: {}", name, fmt::join(known, " ")));
  }
}

Match match_on(const Product& product, const Contenders& all, const Wanted& wanted) {
  Match match{product, {}};
  std::vector<std::string> unanswered = wanted.names;
  std::vector<std::string> too_slow;
  for (const Contender& contender : all) {
    const auto is_for_it = [&](const std::string& name) { return answers_to(contender, name); };
    if (std::ranges::none_of(wanted.names, is_for_it) || !applies(contender, product)) continue;
    std::erase_if(unanswered, is_for_it);
    if (contender.cpu_share * product.gflop() > wanted.cpu_limit_gflop) {
      too_slow.push_back(contender.name);
    } else {
      match.contenders.push_back(contender);
    }
  }
  if (!unanswered.empty() && !wanted.is_default) {
    match.absences.push_back(fmt::format("{} cannot do that on this machine", fmt::join(unanswered, ", ")));
  }
  if (!too_slow.empty()) {
    match.absences.push_back(fmt::format("{} would leave the CPU more than {:g} GFLOP; raise --cpu-limit",
                                         fmt::join(too_slow, ", "), wanted.cpu_limit_gflop));
  }
  return match;
}

}  // namespace bench
