// 1 + sum of z[i]^2 / (p[i] - x) = 0, which has a root after each of its poles. They are the eigenvalues of a
// diagonal matrix plus z * transpose(z). For singular values, p and x are the squares of what is stored.
#pragma once

#include <span>

#include "core/box.hpp"

namespace hetero::detail {

class SecularEquation {
 public:
  SecularEquation() = default;
  // The poles rise, and no z is zero.
  SecularEquation(bool of_squares, std::vector<double> poles, std::vector<double> z);

  [[nodiscard]] Index size() const { return std::ssize(poles_); }
  [[nodiscard]] std::span<const double> poles() const { return poles_; }

  // These two are independent for each index, but all roots come first. The second finds the z of which the
  // computed roots are the exact ones. That is Gu and Eisenstat's way to orthogonal vectors.
  void find_root(Index index);
  void fit_z(Index index);

  [[nodiscard]] double root(Index index) const;
  // z[i] / (p[i] - x) for that root, which is its vector but for the norm.
  void vector(Index index, std::span<double> to) const;

 private:
  struct Sums {
    double terms = 0;
    double slopes = 0;
  };

  // In the equation's terms, so a difference of squares if need be.
  [[nodiscard]] double gap(double from, double to) const {
    return (to - from) * (of_squares_ * (to + from) + (1 - of_squares_));
  }
  [[nodiscard]] Sums sums_over(Range poles, double origin, double offset) const;

  double of_squares_ = 0;  // 1 or 0, which keeps the loops free of branches
  std::vector<double> poles_;
  std::vector<double> z_;
  std::vector<double> weights_;
  // A root is kept as its offset from the nearest pole, or its distance to that would lose all digits.
  std::vector<double> origins_;
  std::vector<double> offsets_;
};

}  // namespace hetero::detail
