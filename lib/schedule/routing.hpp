// The routing policy: which way a call goes. The library's routes are the CPU, the devices and both; under
// the drop-in BLAS, the program's own BLAS is another. The fastest gets the calls, and the others are tried
// as often as that is cheap, since devices come up late and machines get busy.
#pragma once

#include <array>
#include <atomic>
#include <cmath>
#include <limits>
#include <span>

#include "schedule/history.hpp"

namespace hetero::detail {

inline constexpr double never = std::numeric_limits<double>::infinity();
// Trying what looks slower may cost this part of the time since it was last tried.
inline constexpr double exploration_budget = 0.01;
inline constexpr int calls_between_tries = 16;
inline constexpr double longest_unnoticed_delay = 0.05;
// Predictions are least exact for calls shorter than this, where a wrong try also costs least.
inline constexpr double short_call_seconds = 8e-3;

struct Contender {
  const History<double>& times;  // of whole calls, per unit of work
  double predicted_seconds;      // `never` if the route is closed
  double handicap = 1;           // it must win by this factor
  // Rates that were learned side by side understate what either side does alone. Until it has been timed,
  // such a route is tried at once if it seems to lose by less than this part of the time.
  double doubt = 0;

  // A first sample may hold the allocation of buffers, and stored ones may come from a busy machine.
  [[nodiscard]] double expected_seconds(double work) const {
    if (times.samples.empty() || predicted_seconds == never) return predicted_seconds;
    const double timed = typical(times.samples) * work;
    const bool proven =
        times.fresh >= 2 || (times.samples.size() >= 2 && timed <= far_faster * predicted_seconds);
    return proven ? timed : std::min(timed, predicted_seconds);
  }

  // A bad spell on a busy machine can cost the best route its place. It has then been clearly faster lately.
  [[nodiscard]] bool may_come_back(double work, double best_seconds) const {
    constexpr double clearly = 1.1;
    constexpr double most_regret = 1.25;
    constexpr int calls_to_wait = 3;
    if (times.fresh < 3 || expected_seconds(work) > most_regret * best_seconds) return false;
    const auto lately = std::span(times.samples).last(times.calls_since < calls_to_wait ? 1 : times.fresh);
    return std::ranges::min(lately) * work * clearly < best_seconds;
  }

  [[nodiscard]] bool deserves_a_try(double seconds, double best_seconds) const {
    if (seconds == never) return false;
    const double regret = seconds - best_seconds;
    const bool is_short = best_seconds < short_call_seconds;
    // A worker that has been idle is slow at first, so a short call is tried twice in a row.
    if (is_short && times.samples.size() == 1 && times.fresh == 1 && times.calls_since == 0 &&
        regret < best_seconds)
      return true;
    const bool doubtful = doubt > 0 && times.samples.empty();
    if (doubtful && regret < doubt * best_seconds) return true;
    if (regret > std::max(2 * best_seconds, longest_unnoticed_delay) ||
        times.calls_since < calls_between_tries)
      return false;
    // Caches are cold on a change of route, so even an equal one costs something.
    const double cost = 2 * std::max(regret, 0.0) + (is_short ? best_seconds / 2 : 0);
    return cost <= exploration_budget * (doubtful ? 4 : 1) * times.seconds_since;
  }
};

struct RouteChoice {
  std::size_t route = 0;
  double seconds = never;
  bool is_try = false;
};

// A draw goes to the earlier contender.
inline RouteChoice choose_route(std::span<const Contender> contenders, double work, bool may_try = true) {
  RouteChoice best;
  for (std::size_t route = 0; route < contenders.size(); ++route) {
    const double seconds = contenders[route].expected_seconds(work);
    if (seconds * contenders[route].handicap < best.seconds * contenders[best.route].handicap)
      best = {route, seconds};
  }
  for (std::size_t route = 0; may_try && route < contenders.size(); ++route) {
    const double seconds = contenders[route].expected_seconds(work);
    if (route != best.route && (contenders[route].deserves_a_try(seconds, best.seconds) ||
                                contenders[route].may_come_back(work, best.seconds)))
      return {route, seconds, true};
  }
  return best;
}

inline void record_route(std::span<History<double>> times, std::size_t route, double seconds, double work) {
  // What was known of a route that has long gone untried is no evidence against it.
  if (times[route].calls_since >= calls_between_tries) times[route] = {};
  for (History<double>& history : times) history.pass_over(seconds);
  times[route].add(seconds / work);
}

// Whether a call with an automatic split weighs the devices, and what it does if they have not been started.
enum class Start { no_devices, if_started, in_background, and_wait };

// The part of the policy that goes by size alone, and takes no lock. `kind` is a number below 8.
class SizeThresholds {
 public:
  Start start_for(int kind, double flops) {
    if (flops <= quicker_on_cpu_[kind]) return Start::no_devices;
    return flops >= large_call_flops && (large_flops_ += flops) >= flops_worth_a_driver ? Start::in_background
                                                                                        : Start::if_started;
  }

  // What the CPU finishes before any device call has ever returned needs no weighing, which would add a
  // fifth.
  void learn(int kind, double flops, double seconds, bool used_devices) {
    if (seconds >= quickest_device_call_) return;
    if (used_devices) {
      quickest_device_call_ = seconds;
      for (auto& threshold : quicker_on_cpu_) threshold = 0;
    } else if (flops > quicker_on_cpu_[kind]) {
      quicker_on_cpu_[kind] = flops;
    }
  }

 private:
  // Starting a driver takes a good part of a second, and hundreds of MiB. It begins once calls of about
  // 460 x 460 x 460 or more have added up to one of 1000 x 1000 x 1000.
  static constexpr double large_call_flops = 2e8;
  static constexpr double flops_worth_a_driver = 2e9;

  std::atomic<double> large_flops_{0};
  std::atomic<double> quickest_device_call_{100e-6};      // seconds; until a quicker one is seen
  std::array<std::atomic<double>, 12> quicker_on_cpu_{};  // flops
};

}  // namespace hetero::detail
