#include "run/checker.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "base/parallel.hpp"
#include "run/projection.hpp"
#include "run/random.hpp"

namespace hetero::cli {
namespace {

// Each suspect row costs a pass over B. More of them would barely lower the smallest error found.
constexpr std::size_t suspect_rows = 4;
constexpr std::size_t suspect_elements = 8;

// The rounding errors of tf32, or of a 16-bit C, are so large that a whole row of them would drown a wrong
// element.
constexpr std::int64_t coarse_strips = 16;

constexpr std::uint64_t weight_stream = 0xC4EC;
constexpr double infinite = std::numeric_limits<double>::infinity();

// |difference| / scale, where NaN counts as the worst and no difference as the best.
double relative(Scalar difference, double scale) {
  if (difference == 0.0) return 0;
  const double ratio = std::abs(difference) / scale;
  if (std::isnan(ratio)) return infinite;
  return ratio;
}

std::vector<std::int64_t> indexes_of_largest(const std::vector<double>& values, std::size_t count) {
  std::vector<std::int64_t> indexes(values.size());
  std::iota(indexes.begin(), indexes.end(), 0);
  count = std::min(count, values.size());
  std::partial_sort(indexes.begin(), indexes.begin() + static_cast<std::ptrdiff_t>(count), indexes.end(),
                    [&](std::int64_t left, std::int64_t right) { return values[left] > values[right]; });
  indexes.resize(count);
  return indexes;
}

double mean_of(const std::vector<double>& values) {
  return std::accumulate(values.begin(), values.end(), 0.0) / std::max<double>(1, std::ssize(values));
}

bool all_finite(const std::vector<double>& values) {
  return std::all_of(values.begin(), values.end(), [](double value) { return std::isfinite(value); });
}

// A typical magnitude for each row of alpha * a * b + beta * c, from the sizes of a's rows and b's columns.
std::vector<double> scales_of_rows(const Product& product, const std::vector<double>& a_rows,
                                   const std::vector<double>& b_cols, const std::optional<Matrix>& c) {
  const double per_a = std::abs(product.alpha) * mean_of(b_cols) / std::max<double>(1, product.a.cols);
  std::vector<double> scales = c ? row_sizes(*c) : std::vector<double>(a_rows.size());
  for (std::size_t row = 0; row < scales.size(); ++row) {
    scales[row] = per_a * a_rows[row] + std::abs(product.beta) * scales[row] / std::ssize(b_cols);
  }
  return scales;
}

// Zeroes each row that holds NaN or infinity, and says which those are.
std::vector<bool> clear_non_finite_rows(Matrix matrix) {
  std::vector<bool> cleared(matrix.rows);
  for (std::int64_t row = 0; row < matrix.rows; ++row) {
    for (std::int64_t col = 0; col < matrix.cols; ++col) {
      if (!is_finite(matrix.at(row, col))) cleared[row] = true;
    }
    for (std::int64_t col = 0; cleared[row] && col < matrix.cols; ++col) matrix.set(row, col, 0);
  }
  return cleared;
}

const Verdict& worse(const Verdict& first, const Verdict& second) {
  return second.part_of_bound >= first.part_of_bound ? second : first;
}

}  // namespace

Checker::Checker(const Product& product, Precision precision) : product_(product), precision_(precision) {
  if (product.a.rows == 0 || product.b.cols == 0) return;
  if (product.alpha == 0.0) product_.a.cols = product_.b.rows = 0;  // A and B are not read
  a_row_sizes_ = row_sizes(product_.a);
  b_col_sizes_ = row_sizes(product_.b.transposed());
  if (!all_finite(a_row_sizes_) || !all_finite(b_col_sizes_) ||
      (product.c && !all_finite(row_sizes(*product.c)))) {
    set_aside_non_finite_inputs();
  }
  const std::optional<Matrix>& c = product_.c;
  row_scales_ = scales_of_rows(product_, a_row_sizes_, b_col_sizes_, c);
  col_scales_ = scales_of_rows(product_, b_col_sizes_, a_row_sizes_, c ? c->transposed() : c);

  const std::int64_t n = product.b.cols;
  const bool is_coarse = precision == Precision::tf32 || is_half(product.a.type);
  const std::int64_t width = is_coarse ? (n + coarse_strips - 1) / coarse_strips : n;
  for (std::int64_t col = 0; col < n; col += width)
    strips_.push_back(make_strip(col, std::min(width, n - col)));
}

// NaN and infinity must reach exactly the elements that they feed. The others are checked as usual,
// against inputs from which those values are gone.
void Checker::set_aside_non_finite_inputs() {
  product_.a = clone(product_.a);
  product_.b = clone(product_.b);
  const std::vector<bool> rows = clear_non_finite_rows(product_.a);
  const std::vector<bool> cols = clear_non_finite_rows(product_.b.transposed());
  if (product_.c) product_.c = clone(*product_.c);
  must_be_finite_.resize(rows.size() * cols.size());
  for (std::int64_t row = 0; row < product_.a.rows; ++row) {
    for (std::int64_t col = 0; col < product_.b.cols; ++col) {
      const bool finite = !rows[row] && !cols[col] && (!product_.c || is_finite(product_.c->at(row, col)));
      must_be_finite_[row * product_.b.cols + col] = finite;
      if (!finite && product_.c) product_.c->set(row, col, 0);
    }
  }
  a_row_sizes_ = row_sizes(product_.a);
  b_col_sizes_ = row_sizes(product_.b.transposed());
}

Checker::Strip Checker::make_strip(std::int64_t first_col, std::int64_t cols) const {
  constexpr double smallest_scale = 1e-290;  // keeps the weight of an all-zero column finite
  Strip strip{first_col, std::vector<Scalar>(cols)};
  for (std::int64_t j = 0; j < cols; ++j) {
    // From 1 to 2 in size: no column is missed, and two equal errors do not cancel.
    const double draw = random_number(weight_stream, first_col + j);
    strip.x[j] = (draw + std::copysign(1.0, draw)) / std::max(col_scales_[first_col + j], smallest_scale);
  }
  strip.expected = project(product_.a, project(product_.b, strip.x, {.col = first_col}));
  for (Scalar& value : strip.expected) value *= product_.alpha;
  if (product_.c) {
    const std::vector<Scalar> old = project(*product_.c, strip.x, {.col = first_col});
    for (std::size_t row = 0; row < old.size(); ++row) strip.expected[row] += product_.beta * old[row];
  }
  return strip;
}

Verdict Checker::check(const Matrix& result) const {
  if (must_be_finite_.empty()) return check_finite(result);
  Matrix rest = clone(result);
  for (std::int64_t row = 0; row < rest.rows; ++row) {
    for (std::int64_t col = 0; col < rest.cols; ++col) {
      if (must_be_finite_[row * rest.cols + col]) continue;
      if (is_finite(rest.at(row, col))) return {row, col, rest.at(row, col), {std::nan("")}, infinite};
      // Where only C0 was not finite, the product of A and B is left.
      const bool has_product = a_row_sizes_[row] != 0 && b_col_sizes_[col] != 0;
      rest.set(row, col, has_product ? expect_element(product_, precision_, row, col).value : 0);
    }
  }
  return check_finite(rest);
}

Verdict Checker::check_finite(const Matrix& result) const {
  Verdict worst;
  for (const Strip& strip : strips_) {
    const std::vector<Scalar> found = project(result, strip.x, {.col = strip.first_col});
    std::vector<double> suspicion(found.size());
    for (std::size_t row = 0; row < found.size(); ++row) {
      suspicion[row] = relative(found[row] - strip.expected[row], row_scales_[row]);
    }
    for (const std::int64_t row : indexes_of_largest(suspicion, suspect_rows)) {
      worst = worse(worst, check_row(result, strip, row));
    }
  }
  return worst;
}

Verdict Checker::check_row(const Matrix& result, const Strip& strip, std::int64_t row) const {
  std::vector<Scalar> a_row(product_.a.cols);
  for (std::int64_t l = 0; l < product_.a.cols; ++l) a_row[l] = product_.a.at(row, l);
  const std::vector<Scalar> sums =
      project(product_.b.transposed(), a_row, {.row = strip.first_col, .rows = std::ssize(strip.x)});

  std::vector<double> suspicion(sums.size());
  for (std::int64_t j = 0; j < std::ssize(sums); ++j) {
    const std::int64_t col = strip.first_col + j;
    const Scalar expected =
        product_.alpha * sums[j] + (product_.c ? product_.beta * product_.c->at(row, col) : 0);
    suspicion[j] = relative(result.at(row, col) - expected, col_scales_[col]);
  }
  const std::vector<std::int64_t> suspects = indexes_of_largest(suspicion, suspect_elements);
  std::vector<Verdict> verdicts(suspects.size());
  parallel_ranges(std::ssize(suspects), 4 * product_.a.cols, [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t i = begin; i < end; ++i) {
      const std::int64_t col = strip.first_col + suspects[i];
      const Expectation expected = expect_element(product_, precision_, row, col);
      const Scalar found = result.at(row, col);
      verdicts[i] = {row, col, found, expected, relative(found - expected.value, expected.bound)};
    }
  });
  return std::accumulate(verdicts.begin(), verdicts.end(), Verdict{}, worse);
}

}  // namespace hetero::cli
