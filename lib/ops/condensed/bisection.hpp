// Singular values of a bidiagonal matrix to full relative accuracy, however small they are.
#pragma once

#include <bit>
#include <span>

#include "core/box.hpp"

namespace hetero::detail {

// Half way in the order of all doubles, so that 63 halvings find any. Neither is negative.
inline double middle_by_bits(double low, double high) {
  return std::bit_cast<double>((std::bit_cast<std::uint64_t>(low) + std::bit_cast<std::uint64_t>(high)) / 2);
}

// So many take little longer than one.
inline constexpr Index values_bisected_at_once = 8;

// `entries` are d[0], e[0], d[1] and so on, and at most about 1. `values` are some of the singular values in
// rising order, from the one with the index `first` on, each within `error`.
void refine_singular_values(std::span<const double> entries, Index first, std::span<double> values,
                            double error, double roundoff);

}  // namespace hetero::detail
