#include "ops/condensed/secular_equation.hpp"

#include <cmath>
#include <limits>
#include <numeric>

#include "ops/condensed/bisection.hpp"

namespace hetero::detail {
namespace {

// Calls function(index, lane), in a way that a compiler turns into vectors with a sum in each lane.
constexpr int secular_lanes = 4;
template <class Function>
void in_lanes(Range range, Function function) {
  Index index = range.begin;
  for (; index + secular_lanes <= range.end; index += secular_lanes) {
    for (int lane = 0; lane < secular_lanes; ++lane) function(index + lane, lane);
  }
  for (; index < range.end; ++index) function(index, 0);
}

// What is known of a root's offset.
struct Bracket {
  double low;
  double high;

  [[nodiscard]] bool holds(double x) const { return low < x && x < high; }
  [[nodiscard]] double middle() const {
    return high > 0 ? middle_by_bits(low, high) : -middle_by_bits(std::abs(high), -low);
  }

  // Of rest + near / (0 - x) + far / (pole - x); or the middle, if it has no root here.
  [[nodiscard]] double root_of(double rest, double near, double far, double pole) const {
    const double linear = rest * pole + near + far;
    const double sum =
        (linear + std::copysign(std::sqrt(std::abs(linear * linear - 4 * rest * near * pole)), linear)) / 2;
    for (const double root : {near * pole / sum, sum / rest}) {
      if (holds(root)) return root;
    }
    return middle();
  }
};

}  // namespace

SecularEquation::SecularEquation(bool of_squares, std::vector<double> poles, std::vector<double> z)
    : of_squares_(of_squares ? 1 : 0),
      poles_(std::move(poles)),
      z_(std::move(z)),
      weights_(z_),
      origins_(z_),
      offsets_(z_) {
  for (double& weight : weights_) weight *= weight;
}

SecularEquation::Sums SecularEquation::sums_over(Range poles, double origin, double offset) const {
  std::array<double, secular_lanes> terms{};
  std::array<double, secular_lanes> slopes{};
  in_lanes(poles, [&](Index i, int lane) {
    const double reciprocal = 1 / (gap(origin, poles_[i]) - offset);
    const double term = weights_[i] * reciprocal;
    terms[lane] += term;
    slopes[lane] += term * reciprocal;
  });
  return {std::accumulate(terms.begin(), terms.end(), 0.0),
          std::accumulate(slopes.begin(), slopes.end(), 0.0)};
}

// Each step solves an equation with two poles that has the same value and slope. Li's two ways of sharing out
// the slope each converge slowly in some cases, so they take turns then, and in the end bisection helps.
void SecularEquation::find_root(Index index) {
  constexpr double epsilon = std::numeric_limits<double>::epsilon();
  constexpr int steps_before_bisecting = 12;
  const bool is_last = index + 1 == size();
  double& origin = origins_[index] = poles_[index];
  double& offset = offsets_[index] =
      is_last ? std::accumulate(weights_.begin(), weights_.end(), 0.0) : gap(origin, poles_[index + 1]) / 2;
  if (size() == 1) return;
  const Index second = is_last ? index : index + 1;  // of the two poles
  Index nearest = index;
  Bracket bracket{0, 2 * offset};
  bool keeps_weight = true;
  double value_before = 0;
  for (int step = 0;; ++step) {
    const Sums below = sums_over({0, second}, origin, offset);
    const Sums above = sums_over({second, size()}, origin, offset);
    const double value = 1 + below.terms + above.terms;
    if (step == 0 && value < 0 && !is_last) {
      origin = poles_[nearest = second];
      offset = -offset;
      bracket = {2 * offset, 0};
    }
    const double rounding = epsilon * (2 + std::sqrt(double(size())) / 4);
    if (std::abs(value) <= rounding * (1 + std::abs(below.terms) + std::abs(above.terms))) return;
    (value < 0 ? bracket.low : bracket.high) = offset;
    if (value * value_before > 0 && std::abs(value) > std::abs(value_before) / 10)
      keeps_weight = !keeps_weight;
    value_before = value;

    const double pole = gap(origin, poles_[nearest == second ? second - 1 : second]);
    const double slope = below.slopes + above.slopes;
    const double near_slope =
        keeps_weight ? weights_[nearest] / offset / offset : (nearest == second ? above : below).slopes;
    const double far_slope = std::max(0.0, slope - near_slope);
    const double rest = value + offset * near_slope - (pole - offset) * far_slope;
    const double next = step > steps_before_bisecting && step % 2 == 0
                            ? bracket.middle()
                            : bracket.root_of(rest, offset * offset * near_slope,
                                              std::pow(pole - offset, 2) * far_slope, pole);
    if (!bracket.holds(next)) return;
    offset = next;
  }
}

void SecularEquation::fit_z(Index index) {
  const double pole = poles_[index];
  const auto to_root = [&](Index root) { return gap(pole, origins_[root]) + offsets_[root]; };
  std::array<double, secular_lanes> products{1, 1, 1, 1};
  for (const Range others : {Range{0, index}, Range{index + 1, size()}})
    in_lanes(others,
             [&](Index root, int lane) { products[lane] *= to_root(root) / gap(pole, poles_[root]); });
  const double square = std::accumulate(products.begin(), products.end(), to_root(index), std::multiplies{});
  z_[index] = std::copysign(std::sqrt(square), z_[index]);
}

double SecularEquation::root(Index index) const {
  const double origin = origins_[index];
  return of_squares_ != 0 ? std::sqrt(origin * origin + offsets_[index]) : origin + offsets_[index];
}

void SecularEquation::vector(Index index, std::span<double> to) const {
  const double origin = origins_[index];
  const double offset = offsets_[index];
  for (Index i = 0, count = size(); i < count; ++i) to[i] = z_[i] / (gap(origin, poles_[i]) - offset);
}

}  // namespace hetero::detail
