#include "files/octave.hpp"

#include <fmt/core.h>

#include <cfloat>
#include <cmath>
#include <map>

#include "base/errors.hpp"
#include "base/words.hpp"
#include "files/cells.hpp"
#include "files/delimited.hpp"

namespace hetero::cli {
namespace {

void require_intact(bool is_intact) {
  if (!is_intact) throw InputError("its numbers do not fit the type and size that its first lines give");
}

std::int64_t octave_count(std::string_view text) {
  require_intact(parse_count(text).has_value());
  return *parse_count(text);
}

std::int64_t octave_index(Scalar value, std::int64_t last) {
  require_intact(value == std::floor(value.real()) && value.real() >= 1 &&
                 value.real() <= static_cast<double>(last));
  return static_cast<std::int64_t>(value.real()) - 1;
}

Matrix dense_zeros(Type type, double rows, double cols, const ReadOptions& options) {
  require_memory(fmt::format("a dense {} x {} matrix", rows, cols),
                 std::max(rows, 1.0) * std::max(cols, 1.0) * element_bytes(type), options.memory_bytes);
  return Matrix::zeros(type, static_cast<std::int64_t>(rows), static_cast<std::int64_t>(cols));
}

// As in Octave, a step that misses the limit by rounding alone still counts, and ends on the limit.
Matrix expand_range(const Matrix& numbers, const ReadOptions& options) {
  require_intact(numbers.size() == 3);
  const double base = numbers.at(0, 0).real();
  const double limit = numbers.at(0, 1).real();
  const double step = numbers.at(0, 2).real();
  const double steps = (limit - base) / step;
  require_intact(std::isfinite(steps));
  const double slack = 3 * DBL_EPSILON * std::max(std::abs(base), std::abs(limit)) / std::abs(step);
  Matrix range =
      dense_zeros(Type::f64, 1, std::max(0.0, std::floor(steps + std::min(slack, 0.5)) + 1), options);
  for (std::int64_t i = 0; i < range.cols; ++i)
    range.set(0, i,
              std::clamp(base + static_cast<double>(i) * step, std::min(base, limit), std::max(base, limit)));
  return range;
}

}  // namespace

bool is_octave(std::string_view text) {
  for (Lines lines(text); lines.next() && lines.line().starts_with('#');) {
    if (lines.line().starts_with("# name: ")) return lines.next() && lines.line().starts_with("# type: ");
  }
  return false;
}

Reading read_octave(std::string_view text, const ReadOptions& options) {
  std::map<std::string_view, std::string_view> header;
  Lines lines(text);
  while (lines.rest().starts_with('#') && lines.next()) {
    std::string_view line = lines.line().substr(1);
    const std::string_view key = take_cell(line, ':').text;
    header.emplace(key, trimmed(line));
  }
  if (header.contains("ndims") && lines.next()) {
    std::string_view sides = lines.line();
    for (const char* key : {"rows", "columns"}) header[key] = take_cell(sides, blank_separator).text;
  }
  const std::string_view type = header["type"];
  if (contains(lines.rest(), "# name: ") || !has_one_of(type, " _", {"matrix", "scalar", "bool", "range"}) ||
      header.emplace("ndims", "2").first->second != "2")
    throw InputError(
        "this Octave file holds something other than one matrix; save one alone, as in save a.txt A");

  const Matrix numbers = trimmed(lines.rest()).empty() ? Matrix{} : read_plain_block(lines, options);
  if (contains(type, "range")) return {expand_range(numbers, options)};
  const bool is_sparse = contains(type, "sparse");
  const bool is_diagonal = contains(type, "diagonal");
  const bool is_permutation = contains(type, "permutation");
  const bool is_listed = is_sparse || is_diagonal || is_permutation;
  if (header.contains("size")) header["rows"] = header["columns"] = header["size"];
  if (!header.contains("rows") && numbers.size() > 0 && !is_listed) return {numbers};
  const std::int64_t rows = octave_count(header["rows"]);
  const std::int64_t cols = octave_count(header["columns"]);
  if (!is_listed && numbers.rows == rows && numbers.cols == cols) return {numbers};

  // Each line holds one entry. Integer matrices list all of theirs, by columns.
  Matrix matrix = dense_zeros(numbers.type, static_cast<double>(rows), static_cast<double>(cols), options);
  const std::int64_t entries = is_sparse   ? octave_count(header["nnz"])
                               : is_listed ? std::min(rows, cols)
                                           : matrix.size();
  require_intact(numbers.rows == entries && (entries == 0 || numbers.cols == (is_sparse ? 3 : 1)));
  for (std::int64_t i = 0; i < entries; ++i) {
    const Scalar first = numbers.at(i, 0);
    if (is_sparse) {
      matrix.set(octave_index(first, rows), octave_index(numbers.at(i, 1), cols), numbers.at(i, 2));
    } else if (is_permutation) {
      matrix.set(octave_index(first, rows), i, 1);
    } else {
      matrix.set(i % rows, is_diagonal ? i : i / rows, first);
    }
  }
  return {header["orient"] == "r" ? matrix.transposed() : matrix};
}

}  // namespace hetero::cli
