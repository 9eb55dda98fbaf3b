#include "files/dialect.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <vector>

#include "base/errors.hpp"
#include "base/words.hpp"
#include "files/cells.hpp"
#include "files/numbers.hpp"

namespace hetero::cli {
namespace {

// The start of each of the first lines that hold a digit, which leaves out most titles and headers.
std::vector<std::string_view> sample_lines(Lines lines) {
  constexpr std::size_t most_lines = 64;
  constexpr std::size_t most_bytes = 2048;
  std::vector<std::string_view> sample;
  while (sample.size() < most_lines && lines.next()) {
    const std::string_view line = lines.line().substr(0, most_bytes);
    const bool has_value = std::any_of(line.begin(), line.end(), is_digit) || contains(line, "TRUE") ||
                           contains(lower_case(line), "nan") || contains(line, "True");
    if (has_value && !is_comment(line)) sample.push_back(line);
  }
  return sample;
}

double part_that_is_numbers(const std::vector<std::string_view>& sample, char separator) {
  std::vector<Cell> cells;
  double numbers = 0;
  double all = 0;
  bool separates_any = separator == blank_separator;
  for (const std::string_view line : sample) {
    split_cells(line, separator, cells);
    separates_any = separates_any || cells.size() > 1 || trimmed(line).ends_with(separator);
    for (const Cell& cell : cells) {
      all += cell.text.empty() ? 0 : 1;
      numbers += is_number(cell.text) ? 1 : 0;
    }
  }
  return separates_any && all > 0 ? numbers / all : -1;
}

// "1,05" in each line is one number, as nobody writes 5 as 05; "1,2" in each line is a pair.
void refuse_if_single_column_of_decimals(Lines lines) {
  std::vector<Cell> cells;
  std::optional<Lines> telling;
  while (lines.next()) {
    if (is_comment(lines.line())) continue;
    split_cells(lines.line(), ',', cells);
    if (cells.empty() || !is_meant_as_number(cells[0].text)) continue;
    if (cells.size() > 2 || !parse_cell(trimmed(lines.line()), DecimalMark::comma)) return;
    const std::string_view last = cells.back().text;
    if (!telling && cells.size() == 2 && last.size() > 1 && last.front() == '0') telling = lines;
  }
  if (!telling) return;
  throw InputError(
      fmt::format("row {}, column 1: {} could be one number or two; pass --decimal comma for one, or "
                  "--decimal point for two",
                  telling->number(), excerpt(telling->line())));
}

}  // namespace

char infer_separator(Lines lines, std::optional<DecimalMark> decimal) {
  const std::vector<std::string_view> sample = sample_lines(lines);
  // A tie goes to the earlier one: "1,5;2,5" is two numbers, and so is "1,5" unless the user says otherwise.
  const std::string_view candidates = decimal == DecimalMark::comma ? ";\t| ," : ";\t|, ";
  char best = blank_separator;
  double best_part = -1;
  for (const char candidate : candidates) {
    if (const double part = part_that_is_numbers(sample, candidate); part > best_part) {
      best = candidate;
      best_part = part;
    }
  }
  if (best == ',' && !decimal) refuse_if_single_column_of_decimals(lines);
  return best;
}

DecimalMark infer_decimal_mark(Lines lines, char separator, std::int64_t first_col) {
  // Where semicolons separate, "1.234" may well be a thousand and more. Elsewhere only a comma raises doubt.
  const bool may_have_commas = contains(lines.rest(), separator == ',' ? "\"" : ",");
  if (!may_have_commas && separator != ';') return DecimalMark::point;

  std::vector<Cell> cells;
  std::optional<std::string> doubt;
  bool doubts_point = false;
  bool doubts_comma = false;
  while (lines.next()) {
    if (is_comment(lines.line())) continue;
    split_cells(lines.line(), separator, cells);
    for (std::int64_t col = first_col; col < std::ssize(cells); ++col) {
      const std::string_view text = cells[col].text;
      if (text.find_first_of(".,") == std::string_view::npos) continue;
      const auto as_point = parse_cell(text, DecimalMark::point);
      const auto as_comma = parse_cell(text, DecimalMark::comma);
      if (as_point.has_value() != as_comma.has_value())
        return as_point ? DecimalMark::point : DecimalMark::comma;
      if (!as_point) continue;
      (contains(text, ",") ? doubts_comma : doubts_point) = true;
      if (doubt) continue;
      doubt = fmt::format(
          "row {}, column {}: {} could be {} or {}; pass --decimal point for the first, or --decimal comma "
          "for the second",
          lines.number(), col + 1, excerpt(text), as_point->value.real(), as_comma->value.real());
    }
  }
  // Semicolons are there because the comma is the decimal mark, and commas because the point is.
  if (separator == ';' && doubts_comma && !doubts_point) return DecimalMark::comma;
  if (!doubt || (separator != ';' && !doubts_comma)) return DecimalMark::point;
  throw InputError(*doubt);
}

}  // namespace hetero::cli
