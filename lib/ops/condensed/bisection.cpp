#include "ops/condensed/bisection.hpp"

#include <cmath>
#include <functional>
#include <limits>
#include <utility>

namespace hetero::detail {
namespace {

using Trials = std::array<double, values_bisected_at_once>;

// How many singular values lie below each x: by the signs of the pivots of Golub and Kahan's tridiagonal
// matrix minus x, whose eigenvalues are those values and their negatives. A pivot of zero makes the next one
// infinite, which is right.
Trials count_below(std::span<const double> entries, const Trials& x) {
  Trials pivots;
  Trials counts;
  std::ranges::transform(x, pivots.begin(), std::negate{});
  counts.fill(1 - double(entries.size() + 1) / 2);
  for (const double entry : entries) {
    if (entry == 0) pivots.fill(1);
    for (std::size_t lane = 0; lane < x.size(); ++lane) {
      pivots[lane] = -x[lane] - entry * (entry / pivots[lane]);
      counts[lane] += (1 - std::copysign(1.0, pivots[lane])) / 2;
    }
  }
  return counts;
}

}  // namespace

void refine_singular_values(std::span<const double> entries, Index first, std::span<double> values,
                            double error, double roundoff) {
  Trials low{};
  Trials high{};
  for (std::size_t lane = 0; lane < values.size(); ++lane) {
    low[lane] = std::max(0.0, values[lane] - error);
    high[lane] = values[lane] + error;
  }
  const auto is_open = [&](std::size_t lane) {
    return high[lane] > std::numeric_limits<double>::min() &&
           high[lane] - low[lane] > roundoff * high[lane] &&
           middle_by_bits(low[lane], high[lane]) > low[lane];
  };
  for (bool any_open = true; std::exchange(any_open, false);) {
    Trials middle;
    for (std::size_t lane = 0; lane < middle.size(); ++lane)
      middle[lane] = is_open(lane) ? middle_by_bits(low[lane], high[lane]) : 1;
    const Trials counts = count_below(entries, middle);
    for (std::size_t lane = 0; lane < values.size(); ++lane) {
      if (!is_open(lane)) continue;
      any_open = true;
      (counts[lane] > double(first) + double(lane) ? high : low)[lane] = middle[lane];
    }
  }
  std::copy_n(low.begin(), values.size(), values.begin());
}

}  // namespace hetero::detail
