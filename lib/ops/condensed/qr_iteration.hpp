// Implicit QR iteration on small tridiagonal and bidiagonal matrices. The signs of the vectors depend on
// every sweep, so these choose their shifts and their directions, and stop, as steqr and bdsqr do.
#pragma once

#include "ops/condensed/rotation.hpp"

namespace hetero::detail {

// A tridiagonal or an upper bidiagonal matrix, or part of one.
struct Diagonals {
  std::span<double> d;
  std::span<double> e;  // a bidiagonal matrix with one column more than it has rows has as many as `d`
};

inline double largest_of(std::span<const double> numbers) {
  double largest = 0;
  for (const double each : numbers) largest = std::max(largest, std::abs(each));
  return largest;
}

// These leave the values in `d`, in no order. `roundoff` is that of the caller's type.
void diagonalise_tridiagonal(Diagonals t, double roundoff, SmallBasis& vectors);
void diagonalise_bidiagonal(Diagonals b, double roundoff, SmallBasis& left, SmallBasis& right);

// Turns an upper bidiagonal matrix into a lower one by rotating neighbouring columns, or a lower one into an
// upper one by rotating rows. Returns the rotations.
std::vector<Rotation> turn_bidiagonal(Diagonals b);

}  // namespace hetero::detail
