#include "engine/router.hpp"

#include <algorithm>
#include <cmath>

namespace hetero::blas {
namespace {

// From here on libhetero goes first: at worst it is another CPU BLAS, and at best many times faster.
constexpr double large_call_flops = 2e9;
// Two thread pools in one process get in each other's way, so a draw goes to the program's own.
constexpr double winning_margin = 1.1;
constexpr double trial_budget = 0.02;
// A trial counts as losing at least this part of a call, so that even a draw is tried only 1 time in 10.
constexpr double least_loss = 0.2;
// What the CPU is taken to be worth when the devices left it nothing.
constexpr double least_cpu_share = 0.02;
constexpr double newest_weight = 0.25;

}  // namespace

Route Router::History::favourite() const {
  return hetero_rate > winning_margin * own_rate ? Route::hetero : Route::own_blas;
}

Router::History& Router::history_of(const Call& call) {
  const int shortest = std::ilogb(double(std::min({call.m, call.n, call.k})));
  return histories_[{call.routine, call.type, std::ilogb(call.flops()), shortest / 2}];
}

Decision Router::decide(const Call& call) {
  History& history = history_of(call);
  if (history.hetero_rate == 0) {
    if (call.flops() >= large_call_flops) return {Route::hetero, "large"};
    return history.own_rate == 0 ? Decision{Route::own_blas, "not yet timed"}
                                 : Decision{Route::hetero, "trial"};
  }
  // Until it is timed, the program's BLAS is taken to be as fast as libhetero's CPU worker.
  const bool timed = history.own_rate > 0;
  const double own_rate =
      timed ? history.own_rate : history.hetero_rate * std::max(1 - history.device_share, least_cpu_share);
  const double own_seconds = call.flops() / own_rate;
  const double hetero_seconds = call.flops() / history.hetero_rate;
  const double loss =
      std::max(std::abs(own_seconds - hetero_seconds), least_loss * std::min(own_seconds, hetero_seconds));
  const Route favourite = history.favourite();
  if (history.credit < loss) return {favourite, timed ? "faster" : "large"};
  history.credit = 0;
  return {favourite == Route::hetero ? Route::own_blas : Route::hetero, "trial"};
}

void Router::learn(const Call& call, Route route, const Outcome& outcome) {
  if (outcome.seconds <= 0) return;
  History& history = history_of(call);
  const bool trial = route != history.favourite();
  if (!trial) history.credit += trial_budget * outcome.seconds;
  if (route == Route::hetero) history.device_share = outcome.device_share;
  double& rate = route == Route::hetero ? history.hetero_rate : history.own_rate;
  // What was known of the loser is old, so a trial replaces it.
  rate += (trial || rate == 0 ? 1 : newest_weight) * (call.flops() / outcome.seconds - rate);
}

}  // namespace hetero::blas
