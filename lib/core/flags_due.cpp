#include "core/flags_due.hpp"

#include <bit>
#include <cmath>
#include <limits>

#include "core/non_finite.hpp"

namespace hetero::detail {
namespace {

constexpr FloatFlags both_flags = overflow_flag | invalid_flag;

// The largest size among some numbers. As integers, sizes are in order, with NaN above infinity.
class Peak {
 public:
  void add(double value) { bits_ = std::max(bits_, std::bit_cast<std::int64_t>(std::abs(value))); }
  void add(Scalar value) {
    add(value.real());
    add(value.imag());
  }
  [[nodiscard]] double value() const { return std::bit_cast<double>(bits_); }

 private:
  std::int64_t bits_ = 0;
};

// Adds each row of A, or each column of B, to its peak.
template <class T>
void add_to_peaks(const Problem& problem, Axis axis, std::vector<Peak>& peaks) {
  const Block& operand = problem.operand(axis);
  const bool along = operand.is_col_major();
  const Index outer = std::ssize(peaks);
  std::vector<T> line(along ? outer : problem.k);
  for (Index index = 0; index < (along ? problem.k : outer); ++index) {
    copy(operand.by_lines().part({0, std::ssize(line)}, {index, index + 1}),
         {problem.type, reinterpret_cast<std::byte*>(line.data()), std::ssize(line), 1});
    for (Index at = 0; at < std::ssize(line); ++at) peaks[along ? at : index].add(line[at]);
  }
}

// An entry of C that is not finite is explained by its row of A and its column of B.
template <class T>
class Inquiry {
 public:
  Inquiry(std::span<const Problem> terms, FloatFlags seen)
      : first_(terms[0]),
        seen_(seen),
        products_(double(first_.k * reals_per_element(first_.type) * std::ssize(terms))),
        rows_(first_.m),
        cols_(first_.n),
        column_(first_.m) {
    factors_.add(first_.alpha);
    factors_.add(first_.beta);
    for (const Problem& term : terms) {
      if (term.alpha == 0.0 || term.k == 0) continue;
      add_to_peaks<T>(term, row_axis, rows_);
      add_to_peaks<T>(term, col_axis, cols_);
    }
  }

  FloatFlags of_column(Index col, Range rows) {
    copy({first_.c_type(), first_.c_at(rows.begin, col), rows.size(), 1},
         {first_.type, reinterpret_cast<std::byte*>(column_.data()), rows.size(), 1});
    FloatFlags due = 0;
    for (Index row = rows.begin; row < rows.end; ++row) {
      Peak entry;
      entry.add(column_[row - rows.begin]);
      if (!std::isfinite(entry.value()))
        due |= of_entry(std::isnan(entry.value()), rows_[row].value(), cols_[col].value());
    }
    return due;
  }

 private:
  [[nodiscard]] FloatFlags of_entry(bool is_nan, double row_peak, double col_peak) const {
    Peak inputs = factors_;
    inputs.add(row_peak);
    inputs.add(col_peak);
    if (std::isnan(inputs.value())) return 0;
    const FloatFlags if_nan = is_nan ? invalid_flag : 0;
    if (std::isinf(inputs.value())) return if_nan;
    // What C held is gone, and may have been the cause. The CPU's overflows are seen, but not a device's.
    const bool could_overflow =
        row_peak * col_peak * products_ >= std::numeric_limits<decltype(std::abs(T{}))>::max();
    return first_.beta == 0.0 || (seen_ & overflow_flag) != 0 || could_overflow ? overflow_flag | if_nan : 0;
  }

  const Problem& first_;
  const FloatFlags seen_;
  const double products_;  // in the sum of one entry
  Peak factors_;
  std::vector<Peak> rows_;
  std::vector<Peak> cols_;
  std::vector<T> column_;
};

}  // namespace

FloatFlags flags_due(std::span<const Problem> terms, FloatFlags seen) noexcept try {
  if (seen == 0 || terms.empty()) return 0;
  const Problem& first = terms[0];
  const ExponentProbe probe(first.c_type());
  return with_type(first.type, [&]<class T>(T) {
    std::optional<Inquiry<T>> inquiry;
    FloatFlags due = 0;
    for (Index col = 0; col < first.n && due != both_flags; ++col) {
      const Range rows = first.triangle.rows_in(col, {0, first.m});
      if (rows.size() <= 0 ||
          !probe.finds_non_finite(first.c_at(rows.begin, col), rows.size() * element_bytes(first.c_type())))
        continue;
      if (!inquiry) inquiry.emplace(terms, seen);
      due |= inquiry->of_column(col, rows);
    }
    return due;
  });
} catch (const std::bad_alloc&) {
  // C is finished and is not finite. A false alarm is better than a failed call.
  return seen;
}

FloatFlags flags_due(const Batch& batch, FloatFlags seen) noexcept {
  FloatFlags due = 0;
  for (Index index = 0; seen != 0 && index < batch.count && due != both_flags; ++index)
    due |= flags_due(std::array{batch.at(index)}, seen);
  return due;
}

}  // namespace hetero::detail
