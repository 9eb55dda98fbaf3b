#include "files/dialect.hpp"

#include <fmt/core.h>

#include <map>

#include "base/errors.hpp"
#include "base/words.hpp"

namespace hetero::cli {
namespace {

// What a separator makes of one line.
struct Fit {
  char separator = blank_separator;
  double numbers = 0;
  double cells = 0;
  int faults = 0;  // cells that it has cut in the wrong place
};

// Under a header with tabs, a label may look like anything.
Fit fit_of(std::string_view line, char separator, bool has_tabbed_header) {
  Row row;
  row.split(line, separator);
  Fit fit{separator, 0, static_cast<double>(row.cells.size())};
  if (row.fields < 2 && separator != blank_separator) return fit;
  if (separator == '\t' && row.at(0).ends_with(',')) return fit;  // the tabs only align the cells
  if (separator == ',' && fit_of(row.at(0), blank_separator, false).numbers > 1) ++fit.faults;  // a 1 2,5
  for (const Cell& cell : row.part(has_tabbed_header && separator == '\t' && row.fields > 2 ? 1 : 0)) {
    if (is_number(cell.text) && (separator != ',' || cell.is_quoted || !contains(cell.text, " "))) {
      ++fit.numbers;
    } else if (!cell.text.empty() &&
               (is_digit(cell.text.front()) || contains("+-.\"", cell.text.substr(0, 1)) ||
                (separator == blank_separator && fit.numbers > 0))) {
      ++fit.faults;
    }
  }
  return fit;
}

// "1,2" in each line is a pair. But nobody writes 5 as 05 or 0 as -0, and one name heads one column.
void refuse_one_column_of_decimals(Lines lines, const Dialect& dialect) {
  std::optional<Lines> telling;
  bool has_one_name = false;
  bool is_in_body = false;
  for (Row row; lines.next();) {
    const std::string_view line = trimmed(lines.line());
    if (line.empty() || dialect.is_comment(line)) continue;
    if (parse_cell(line, DecimalMark::comma)) {
      const bool is_odd =
          has_one_name || line.starts_with("-0,") || (contains(line, ",0") && !line.ends_with(",0"));
      if (!telling && is_odd && contains(line, ",")) telling = lines;
      is_in_body = true;
      continue;
    }
    row.read(lines, ',');
    if (row.fields > 1 && has_number(row.cells)) return;
    has_one_name = row.fields == 1 && !is_in_body;
  }
  if (!telling) return;
  throw InputError(
      fmt::format("row {}, column 1: {} could be one number or two; pass --decimal comma for one, or "
                  "--decimal point for two",
                  telling->number(), excerpt(telling->line())));
}

// As under the labels #1, #2 and so on, which as comments would leave nothing but a header.
bool marks_every_row(Lines lines) {
  int rows = 0;
  for (bool is_first = true; lines.next(); is_first = false) {
    if (has_comment_mark(lines.line())) {
      rows += trimmed(lines.line()).find_first_of(" \t") == 1 ? 0 : 1;
    } else if (!is_first && !trimmed(lines.line()).empty()) {
      return false;
    }
  }
  return rows > 1;
}

// Each of the first lines votes, with its numbers, for the separator that cuts it best. A tie goes to the
// earlier one: "1,5;2,5" is two numbers, and so is "Day 7<tab>1.5<tab>2".
char infer_separator(Lines lines, std::optional<DecimalMark> decimal, bool has_comments) {
  constexpr int most_voters = 64;
  constexpr std::size_t most_bytes = 2048;
  const std::string_view candidates = decimal == DecimalMark::comma ? ";\t| ," : ";\t|, ";
  std::map<char, double> votes;
  bool has_tabbed_header = false;
  bool spaces_divide_numbers = false;
  for (int voters = 0; voters < most_voters && lines.next();) {
    const std::string_view line = lines.line().substr(0, most_bytes);
    if (has_comments && has_comment_mark(line)) continue;
    Fit best;
    for (const char separator : candidates) {
      const Fit fit = fit_of(line, separator, has_tabbed_header);
      if (fit.numbers > 0 && (best.numbers == 0 || fit.faults < best.faults)) best = fit;
      if (best.numbers > 0 && best.faults == 0) break;
    }
    const bool is_blank = best.separator == blank_separator;
    has_tabbed_header |= voters == 0 && contains(line, "\t") && fit_of(line, '\t', false).numbers == 0;
    // Between blanks, the header "id,Day 7" would be a label and a number.
    const bool is_header = is_blank && best.numbers == 1 && line.find_first_of(",;") < line.rfind(' ') + 1;
    if (best.numbers == 0 || is_header) continue;
    spaces_divide_numbers |= is_blank && best.numbers > 1 && best.numbers == best.cells;
    // Blanks also cut titles, so the words among the numbers count against them.
    const double purity = is_blank ? best.numbers / best.cells : 1;
    votes[best.separator] += best.numbers * purity * purity;
    ++voters;
  }
  const char winner = std::ranges::max(candidates, {}, [&](char separator) { return votes[separator]; });
  return votes[winner] == 0 || (winner == '\t' && spaces_divide_numbers) ? blank_separator : winner;
}

std::optional<char> take_declared_separator(Lines& lines) {
  Lines after = lines;
  if (!after.next() || after.line().size() != 5 || !after.line().starts_with("sep=")) return std::nullopt;
  if (!contains(",;\t |:", after.line().substr(4)))
    throw InputError("row 1: sep= must name one of , ; | : a tab or a space");
  lines = after;
  return lines.line().back();
}

}  // namespace

Dialect infer_dialect(Lines& lines, const ReadOptions& options) {
  const std::optional<char> declared = take_declared_separator(lines);
  Lines body = lines;
  body.skip_to(options.skip_rows.value_or(0));
  const bool has_comments = options.has_comments.value_or(!marks_every_row(body));
  const Dialect dialect{declared ? *declared : infer_separator(body, options.decimal, has_comments),
                        has_comments};
  if (dialect.separator == ',' && !declared && !options.decimal)
    refuse_one_column_of_decimals(lines, dialect);
  return dialect;
}

DecimalMark infer_decimal_mark(Lines lines, const Dialect& dialect, std::int64_t first_col) {
  // Where semicolons separate, "1.234" may well be a thousand and more. Elsewhere only a comma raises doubt.
  const char separator = dialect.separator;
  const bool may_have_commas = contains(lines.rest(), separator == ',' ? "\"" : ",");
  if (!may_have_commas && (separator != ';' || !contains(lines.rest(), "."))) return DecimalMark::point;

  std::optional<std::string> doubt;
  bool doubts_point = false;
  bool doubts_comma = false;
  for (Row row; lines.next();) {
    row.read(lines, separator);
    if (dialect.is_comment(lines.line())) continue;
    for (std::int64_t col = first_col; col < std::ssize(row.cells); ++col) {
      const std::string_view text = row.cells[col].text;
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
