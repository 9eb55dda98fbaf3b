// Learns, for each kind of call, whether libhetero or the program's own BLAS is faster. It owns no clock
// and no lock. The faster one gets the calls; the other is tried again when that would lose no more than a
// fiftieth of the time spent so far, since devices come up late and machines get busy.
#pragma once

#include <map>
#include <tuple>

#include "call.hpp"

namespace hetero::blas {

enum class Route { own_blas, hetero };

struct Decision {
  Route route = Route::own_blas;
  const char* reason = "";
};

struct Outcome {
  double seconds = 0;
  double device_share = 0;
  int threads = 0;  // that libhetero was allowed
};

class Router {
 public:
  [[nodiscard]] Decision decide(const Call& call);
  void learn(const Call& call, Route route, const Outcome& outcome);

 private:
  struct History {
    double own_rate = 0;  // flops per second; 0 until measured
    double hetero_rate = 0;
    double device_share = 0;  // of libhetero's last call
    double credit = 0;        // seconds that trials may still lose

    [[nodiscard]] Route favourite() const;
  };

  History& history_of(const Call& call);

  // By routine, type, and the magnitudes of the flops and of the shortest side.
  std::map<std::tuple<Routine, char, int, int>, History> histories_;
};

}  // namespace hetero::blas
