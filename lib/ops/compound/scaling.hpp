// What the spectral routines do first and last: find the size of their input, and move values in and out of
// its type.
#pragma once

#include <optional>

#include "ops/compound/stages.hpp"

namespace hetero::detail {

// The exponent of its largest part, or 0 if all are zero; nothing if one is not finite. A triangle is a
// Hermitian matrix's.
std::optional<int> exponent_of_largest(Stages& stages, const Block& a);

// The power of two that takes such a matrix to working_exponent(), or as near as the type can.
double working_factor(Type type, int exponent);

std::vector<double> real_diagonal(const Block& matrix);

// `to` is a column of reals. It gets as many as there are, each divided by `factor`.
void store_values(std::span<const double> values, double factor, const Block& to);

// For the results of input that is not finite. Returns their info.
Index spoil(Stages& stages, std::initializer_list<Block> results);

}  // namespace hetero::detail
