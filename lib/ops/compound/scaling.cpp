#include "ops/compound/scaling.hpp"

#include <cmath>
#include <limits>
#include <mutex>

#include "core/entries.hpp"
#include "ops/dense/reduction.hpp"

namespace hetero::detail {

std::optional<int> exponent_of_largest(Stages& stages, const Block& a) {
  const Block lines = a.by_lines();
  const VectorKernel& kernel = stages.cpu().vectors(a.type);
  const VectorKernel& of_reals = stages.cpu().vectors(real_type(a.type));
  const Triangle whole_numbers = a.triangle ? lines.triangle.without_diagonal() : Triangle{};
  std::mutex mutex;
  double largest = 0;
  const auto take = [](double& most, double size) {
    most = std::max(most, std::isnan(size) ? HUGE_VAL : size);
  };
  stages.for_columns(lines, [&](Range cols) {
    double own = 0;
    for (Index col = cols.begin; col < cols.end; ++col) {
      const Range rows = whole_numbers.rows_in(col, {0, lines.rows});
      if (rows.size() > 0) take(own, kernel.largest(lines.at(rows.begin, col), rows.size()));
      if (a.triangle) take(own, of_reals.largest(lines.at(col, col), 1));
    }
    const std::lock_guard lock(mutex);
    take(largest, own);
  });
  if (std::isinf(largest)) return std::nullopt;
  return largest > 0 ? std::ilogb(largest) : 0;
}

double working_factor(Type type, int exponent) {
  return std::ldexp(1.0, std::min(working_exponent(type) - exponent, is_double(type) ? 1022 : 126));
}

std::vector<double> real_diagonal(const Block& matrix) {
  std::vector<double> diagonal(std::min(matrix.rows, matrix.cols));
  with_type(matrix.type, [&]<class T>(T) {
    for (Index i = 0; i < std::ssize(diagonal); ++i) diagonal[i] = std::real(Entries<T>{matrix}(i, i));
  });
  return diagonal;
}

void store_values(std::span<const double> values, double factor, const Block& to) {
  for (Index row = 0; row < std::ssize(values); ++row) {
    const double value = values[row] / factor;
    is_double(to.type) ? void(Entries<double>{to}(row) = value)
                       : void(Entries<float>{to}(row) = float(value));
  }
}

Index spoil(Stages& stages, std::initializer_list<Block> results) {
  for (const Block& result : results) {
    const Block lines = result.by_lines();
    with_type(result.type, [&]<class T>(T) {
      stages.for_columns(lines, [&](Range cols) {
        for (Index col = cols.begin; col < cols.end; ++col)
          std::fill_n(&Entries<T>{lines}(0, col), lines.rows,
                      T(1) * std::numeric_limits<RealOf<T>>::quiet_NaN());
      });
    });
  }
  return 1;
}

}  // namespace hetero::detail
