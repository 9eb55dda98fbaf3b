// The option `devices`, parsed.
#pragma once

#include <vector>

namespace hetero::detail {

struct DeviceChoice {
  enum class Rule { automatic, all, gpu, none, listed };

  Rule rule = Rule::automatic;
  std::vector<int> indexes;  // for `listed`
};

}  // namespace hetero::detail
