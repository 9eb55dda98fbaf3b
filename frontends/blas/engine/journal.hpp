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
  struct Totals {
    long calls = 0;
    double flops = 0;
    double device_flops = 0;
    double seconds = 0;
  };
  // By routine, route and reason.
  using Rows = std::map<std::tuple<std::string, Route, std::string>, Totals>;

  void add(const Call& call, const Routing& routing, const Timing& timing);

  [[nodiscard]] const Rows& rows() const { return totals_; }
  // Empty if there were no calls.
  [[nodiscard]] std::string table() const;

 private:
  Rows totals_;
};

}  // namespace hetero::blas
