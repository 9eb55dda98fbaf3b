// One pass over a matrix, in double precision and on all cores.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "base/matrix.hpp"

namespace hetero::cli {

// Where a block starts, and its rows if it does not have them all.
struct BlockPlace {
  std::int64_t row = 0;
  std::int64_t col = 0;
  std::optional<std::int64_t> rows{};
};

// A block of x.size() columns, times x. For a real matrix, x must be real.
std::vector<Scalar> project(const Matrix& matrix, std::span<const Scalar> x, const BlockPlace& place = {});

// For each row, the sum of the magnitudes of its real and imaginary parts.
std::vector<double> row_sizes(const Matrix& matrix);

}  // namespace hetero::cli
