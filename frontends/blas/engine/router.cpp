#include "engine/router.hpp"

#include <algorithm>
#include <cmath>

#include "schedule/routing.hpp"

namespace hetero::blas {
namespace {

// Two thread pools in one process get in each other's way, so a draw goes to the program's own.
constexpr double winning_margin = 1.1;
// What the CPU is taken to be worth when the devices left it nothing.
constexpr double least_cpu_share = 0.02;

}  // namespace

Router::Kind& Router::kind_of(const Call& call) {
  const int shortest = std::ilogb(double(std::min({call.m, call.n, call.k})));
  return kinds_[{call.routine, call.type, std::ilogb(call.flops()), shortest / 2}];
}

Routing Router::decide(const Call& call) {
  if (call.keeps_its_route())
    return call.flops() >= large_call_flops ? Routing{Route::hetero, "large"}
                                            : Routing{Route::own_blas, "small"};
  const Kind& kind = kind_of(call);
  const auto& [own, ours] = kind.times;
  const bool own_is_timed = !own.samples.empty();
  if (ours.samples.empty()) {
    if (call.flops() >= large_call_flops) return {Route::hetero, "large"};
    return own_is_timed ? Routing{Route::hetero, "trial"} : Routing{Route::own_blas, "not yet timed"};
  }
  const double our_seconds = detail::typical(ours.samples) * call.flops();
  // Until it is timed, the program's BLAS is taken to be as fast as libhetero's CPU worker, and can
  // only be tried.
  const double own_seconds = own_is_timed ? detail::typical(own.samples) * call.flops()
                                          : our_seconds / std::max(1 - kind.device_share, least_cpu_share);
  const std::array<detail::Contender, 2> contenders{
      {{own, own_seconds, own_is_timed ? 1 : detail::never}, {ours, our_seconds, winning_margin}}};
  const detail::RouteChoice choice = detail::choose_route(contenders, call.flops());
  return {Route(choice.route), choice.is_try ? "trial" : own_is_timed ? "faster" : "large"};
}

void Router::learn(const Call& call, Route route, const Timing& timing) {
  if (timing.seconds <= 0) return;
  Kind& kind = kind_of(call);
  if (route == Route::hetero) kind.device_share = timing.device_share;
  detail::record_route(kind.times, std::size_t(route), timing.seconds, call.flops());
}

}  // namespace hetero::blas
