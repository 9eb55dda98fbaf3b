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
    r = x;
    if (y == 0) return {};
    // A denormal length has too few bits for c * c + s * s to come to 1.
    const double scale = std::max(std::abs(x), std::abs(y)) < 0x1p-900 ? 0x1p200 : 1;
    const double length = std::copysign(std::hypot(scale * x, scale * y), x == 0 ? 1 : x);
    r = length / scale;
    return {scale * x / length, scale * y / length};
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
