// Householder's reductions to a condensed form, in the formats of sytrd and gebrd. They square entries as
// they are, so they take a matrix whose largest entry is about 2^working_exponent().
#pragma once

#include "ops/dense/backend.hpp"

namespace hetero::detail {

// It leaves room for sums of squares above, and as much as possible for small entries below.
constexpr int working_exponent(Type type) { return is_double(type) ? 400 : 40; }

// `to` gets A times `factor`. A lower `to` takes either triangle of A, the upper one backwards. A whole one
// gets zeros beside a triangle.
void copy_scaled(Backend& backend, const Block& a, double factor, const Block& to);

// Of a Hermitian matrix's lower triangle to tridiagonal form, or of a matrix that is not wide to upper
// bidiagonal form. `tau` is as in ReductionPanel.
void reduce(Backend& backend, const Block& matrix, const Block& tau);

}  // namespace hetero::detail
