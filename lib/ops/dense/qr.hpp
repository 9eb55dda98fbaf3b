// Householder's QR, and what is done with its reflectors. `tau` is a column, with a row for each of them.
#pragma once

#include "ops/dense/backend.hpp"

namespace hetero::detail {

// Of applying so many reflectors of a matrix's columns to that matrix, from the diagonal on.
inline double reflection_flops(const Block& matrix, Index reflectors) {
  const auto m = double(matrix.rows);
  const auto n = double(matrix.cols);
  const auto k = double(reflectors);
  return 2 * flops_per_point(matrix.type) * (m * n * k - (m + n) * k * k / 2 + k * k * k / 3);
}

// It also multiplies B, which may be empty, by the adjoint of Q.
void qr(Backend& backend, const Block& matrix, const Block& tau, const Block& b);

// Overwrites the factors with as many of Q's columns.
void form_q(Backend& backend, const Block& factors, const Block& tau);

// C = Q * C, or adjoint(Q) * C.
void apply_q(Backend& backend, bool adjoint, const Block& factors, const Block& tau, const Block& c);

// Keeps A. R is an upper triangle with A's columns. Q has at least R's rows as its columns, or is empty.
void explicit_qr(Backend& backend, const Block& a, const Block& q, const Block& r);

}  // namespace hetero::detail
