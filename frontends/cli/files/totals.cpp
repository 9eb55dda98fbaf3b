#include "files/totals.hpp"

#include <fmt/core.h>

#include "base/errors.hpp"
#include "base/words.hpp"

namespace hetero::cli {
namespace {

bool names_total(std::string_view name, bool is_last) {
  // Before the end, "all others" and "mean radius" are ordinary names.
  return has_one_of(name, " :", {"total", "totals", "subtotal", "sum"}) ||
         has_one_of(name, is_last ? " :" : ":", {"all", "mean", "average"});
}

// Whether the row is the sum of those rows of data that `parts` lists.
bool is_sum_of(const Matrix& matrix, std::int64_t row, std::span<const std::int64_t> parts) {
  constexpr double tolerance = 1e-6;  // the writer may have added in single precision
  for (std::int64_t col = 0; col < matrix.cols; ++col) {
    Scalar rest = matrix.at(row, col);
    double size = 0;
    for (const std::int64_t part : parts) {
      rest -= matrix.at(part, col);
      size += std::abs(matrix.at(part, col));
    }
    if (!(std::abs(rest) <= tolerance * size)) return false;
  }
  return true;
}

std::vector<std::int64_t> rows_of_data(const Matrix& matrix, Cells labels, std::string_view noun,
                                       std::optional<bool> skips, std::vector<std::string>& notes) {
  std::vector<std::int64_t> data;
  std::size_t group = 0;  // where the rows since the last total start
  for (std::int64_t row = 0; row < matrix.rows; ++row) {
    const std::string_view label = labels.empty() || matrix.rows == 1 ? "" : labels[row].text;
    const bool is_last = row + 1 == matrix.rows;
    const bool is_named = names_total(label, is_last);
    // In any language, a word beside the sums of the other rows may mean "total". V3 and c do not.
    const bool may_be_word =
        is_last && row > 1 && matrix.cols > 1 && label.size() > 1 && !is_digit(label.back());
    const bool adds_up =
        (is_named || may_be_word) &&
        (is_sum_of(matrix, row, std::span(data).subspan(group)) || (is_last && is_sum_of(matrix, row, data)));
    if (!is_named && !adds_up) {
      data.push_back(row);
      continue;
    }
    if (!skips && (is_named != adds_up || data.empty())) {
      throw InputError(
          fmt::format("the {} {} could be totals or data, since it {}; pass --totals skip to leave it out, "
                      "or --totals keep",
                      noun, excerpt(label),
                      is_named ? "is not the sum of those before it" : "is the sum of those before it"));
    }
    if (group == 0 || is_last)
      notes.push_back(fmt::format("skipped the {} {} as totals", noun, excerpt(label)));
    group = data.size();
  }
  if (data.empty()) throw InputError("it holds nothing but totals; --totals keep reads them as data");
  return data;
}

}  // namespace

void remove_totals(Reading& reading, Cells labels, Cells names, std::optional<bool> skips_totals) {
  if (skips_totals == false || (labels.empty() && names.empty())) return;
  const Matrix table = reading.matrix;
  const auto rows = rows_of_data(table, labels, "row", skips_totals, reading.notes);
  const auto cols = rows_of_data(table.transposed(), names, "column", skips_totals, reading.notes);
  Matrix& data = reading.matrix;
  data.rows = std::ssize(rows);
  data.cols = std::ssize(cols);
  if (data.size() == table.size()) return;
  // In place, since no element moves to a later position.
  for (std::int64_t row = 0; row < data.rows; ++row) {
    for (std::int64_t col = 0; col < data.cols; ++col) data.set(row, col, table.at(rows[row], cols[col]));
  }
}

}  // namespace hetero::cli
