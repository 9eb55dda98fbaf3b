// Plane rotations, and the small dense matrices in which leaves gather them.
#pragma once

#include <cmath>
#include <span>

#include "core/box.hpp"

namespace hetero::detail {

struct Rotation {
  double c = 1;
  double s = 0;

  // The one that takes (x, y) to (r, 0), with LAPACK's signs.
  static Rotation clearing(double x, double y, double& r) {
    r = y == 0 ? x : x == 0 ? std::abs(y) : std::copysign(std::hypot(x, y), x);
    return y == 0 ? Rotation{} : Rotation{x / r, y / r};
  }

  [[nodiscard]] Rotation inverse() const { return {c, -s}; }

  template <class T>
  void apply(T& x, T& y) const {
    using Real = decltype(std::abs(x));
    const T first = Real(c) * x + Real(s) * y;
    y = Real(c) * y - Real(s) * x;
    x = first;
  }
};

// A square matrix by columns, at first an identity.
class SmallBasis {
 public:
  explicit SmallBasis(Index size = 0) : size_(size), entries_(size * size) {
    for (Index i = 0; i < size; ++i) column(i)[i] = 1;
  }

  [[nodiscard]] Index size() const { return size_; }
  [[nodiscard]] std::span<double> column(Index index) {
    return std::span(entries_).subspan(index * size_, size_);
  }
  [[nodiscard]] std::span<const double> column(Index index) const {
    return std::span(entries_).subspan(index * size_, size_);
  }

  void rotate(Index first, Index second, const Rotation& rotation) {
    for (Index row = 0; row < size_; ++row)
      rotation.apply(entries_[first * size_ + row], entries_[second * size_ + row]);
  }

 private:
  Index size_;
  std::vector<double> entries_;
};

}  // namespace hetero::detail
