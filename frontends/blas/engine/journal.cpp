#include "engine/journal.hpp"

#include <fmt/core.h>

#include "engine/arguments.hpp"

namespace hetero::blas {
namespace {

const char* route_name(Route route) { return route == Route::hetero ? "hetero" : "own BLAS"; }

double ratio(double part, double whole) { return whole > 0 ? part / whole : 0; }

}  // namespace

std::string describe_call(const Call& call, const Routing& routing, const Timing& timing) {
  return fmt::format("hetero_blas: {} {}x{}x{} -> {} ({}), {:.3f} ms, {:.0f}% on devices{}\n",
                     routine_name(call), call.m, call.n, call.k, route_name(routing.route), routing.reason,
                     timing.seconds * 1e3, timing.device_share * 100,
                     routing.route == Route::hetero ? fmt::format(", threads={}", timing.threads) : "");
}

void Summary::add(const Call& call, const Routing& routing, const Timing& timing) {
  Totals& totals = totals_[{routine_name(call), routing.route, routing.reason}];
  ++totals.calls;
  totals.flops += call.flops();
  totals.device_flops += call.flops() * timing.device_share;
  totals.seconds += timing.seconds;
}

std::string Summary::table() const {
  if (totals_.empty()) return "";
  std::string text = fmt::format("hetero_blas: {:<7} {:<10}{:<15}{:>9}{:>11}{:>10}{:>10}{:>9}\n", "routine",
                                 "route", "reason", "calls", "GFLOP", "seconds", "GFLOP/s", "devices");
  for (const auto& [key, totals] : totals_) {
    const auto& [routine, route, reason] = key;
    text += fmt::format("hetero_blas: {:<7} {:<10}{:<15}{:>9}{:>11.3f}{:>10.3f}{:>10.1f}{:>8.0f}%\n", routine,
                        route_name(route), reason, totals.calls, totals.flops / 1e9, totals.seconds,
                        ratio(totals.flops / 1e9, totals.seconds),
                        100 * ratio(totals.device_flops, totals.flops));
  }
  return text;
}

}  // namespace hetero::blas
