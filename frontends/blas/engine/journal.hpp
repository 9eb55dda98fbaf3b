// The text of log=calls and log=summary.
#pragma once

#include <map>
#include <string>
#include <tuple>

#include "engine/router.hpp"

namespace hetero::blas {

std::string describe_call(const Call& call, const Routing& routing, const Timing& timing);

class Summary {
 public:
  void add(const Call& call, const Routing& routing, const Timing& timing);

  // Empty if there were no calls.
  [[nodiscard]] std::string table() const;

 private:
  struct Totals {
    long calls = 0;
    double flops = 0;
    double device_flops = 0;
    double seconds = 0;
  };

  std::map<std::tuple<std::string, Route, std::string>, Totals> totals_;  // by routine, route and reason
};

}  // namespace hetero::blas
