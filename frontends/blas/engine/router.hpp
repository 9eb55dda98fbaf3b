// Whether libhetero or the program's own BLAS gets a call: the two are contenders in the library's routing
// policy, for each kind of call. It owns no clock and no lock.
#pragma once

#include <array>
#include <map>
#include <tuple>

#include "call.hpp"
#include "platform/float_flags.hpp"
#include "schedule/history.hpp"

namespace hetero::blas {

// From here on libhetero goes first: at worst it is another CPU BLAS, and at best many times faster.
inline constexpr double large_call_flops = 2e9;

enum class Route { own_blas, hetero };

struct Routing {
  Route route = Route::own_blas;
  const char* reason = "";
};

struct Timing {
  double seconds = 0;
  double device_share = 0;
  int threads = 0;               // that libhetero was allowed
  detail::FloatFlags flags = 0;  // that its work raised
};

class Router {
 public:
  [[nodiscard]] Routing decide(const Call& call);
  void learn(const Call& call, Route route, const Timing& timing);

 private:
  struct Kind {
    std::array<detail::History<double>, 2> times;  // for each route, per flop
    double device_share = 0;                       // of libhetero's last call
  };

  Kind& kind_of(const Call& call);

  // By routine, type, and the magnitudes of the flops and of the shortest side.
  std::map<std::tuple<Routine, char, int, int>, Kind> kinds_;
};

}  // namespace hetero::blas
