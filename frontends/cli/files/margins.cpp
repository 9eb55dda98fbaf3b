// The writer's own signs come first: quotes around some cells only, an empty corner cell, a header one cell
// short. Where there is none, a margin is a row or a column with words and no number. Numbers that look like
// a margin are never skipped or kept on their looks: the file is refused.
#include "files/margins.hpp"

#include <fmt/core.h>

#include "base/errors.hpp"
#include "base/words.hpp"

namespace hetero::cli {
namespace {

struct SampledRow : Row {
  Lines lines;         // at this row
  std::int64_t width;  // `cells` has only the first of a long row
  std::int64_t end;    // of its numbers; 0 if it has none
};

using Rows = std::span<const SampledRow>;

// Margins are judged from the top left corner. What contradicts them further on is an error there.
std::vector<SampledRow> corner_rows(Lines lines, const Dialect& dialect, const ReadOptions& options) {
  constexpr std::int64_t side = 100;
  constexpr std::size_t enough_rows = 4;
  constexpr std::size_t enough_bytes = 1 << 18;
  std::vector<SampledRow> rows;
  std::size_t bytes = 0;
  for (Row row; rows.size() < (bytes < enough_bytes ? side : enough_rows) && lines.next();) {
    const bool is_skipped = lines.number() <= options.skip_rows;
    is_skipped ? row.split(lines.line(), dialect.separator) : row.read(lines, dialect.separator);
    const Cells cells = row.part(0, options.skip_cols.value_or(0) + side);
    // After an empty corner, # may start a name; a tab and one remark are an indented comment.
    const bool is_header = rows.empty() && row.at(0).empty() && (row.fields > 2 || !has_word(cells));
    if (cells.empty() || (dialect.is_comment(lines.line()) && !is_header)) continue;
    if (is_skipped) rows.clear();  // the last of these still names the columns
    bytes += is_skipped ? 0 : lines.line().size();
    std::int64_t end = std::ssize(row.cells);
    while (end > 0 && !is_number(row.at(end - 1))) --end;
    rows.push_back({{{cells.begin(), cells.end()}, row.fields}, lines, std::ssize(row.cells), end});
  }
  while (rows.size() > 1 && rows.back().end == 0 && are_names(rows.back().cells)) rows.pop_back();  // footers
  return rows;
}

std::vector<Cell> cells_of(Rows rows, std::int64_t first_col, std::int64_t end_col = INT64_MAX) {
  std::vector<Cell> cells;
  for (const Row& row : rows) std::ranges::copy(row.part(first_col, end_col), std::back_inserter(cells));
  return cells;
}

bool is_whole(std::string_view text) { return parse_count(text).has_value(); }
bool is_year(std::string_view text) { return parse_count(text) >= 1900 && parse_count(text) <= 2100; }
bool is_real(std::string_view text) {
  return text.find_first_of(".,eEijnN") < text.size() && is_number(text);
}

// pandas writes the empty corner cell of a file that it has read as "Unnamed: 0".
bool is_unnamed(std::string_view text) { return text.empty() || text.starts_with("Unnamed: "); }

bool names_labels(std::string_view name) {
  return name.ends_with("ID") || name.ends_with("Id") ||
         has_one_of(name, " _.", {"id", "index", "idx", "key", "code", "row", "year", "date"});
}

// Such as "V1" and "V2", or "x" and "y": what the one names, the other names too.
bool are_of_one_series(std::string_view first, std::string_view second) {
  const auto stem = [](std::string_view text) { return text.substr(0, text.find_first_of("0123456789")); };
  if (stem(first) != first) return stem(second) != second && stem(first) == stem(second);
  return first.size() == 1 && second.size() == 1 && first[0] + 1 == second[0];
}

bool steps_are(Cells cells, auto predicate) {
  const auto is_off = [&](const Cell& left, const Cell& right) {
    return !predicate((parse_any_cell(right.text)->value - parse_any_cell(left.text)->value).real());
  };
  return all_are(cells, is_number) && std::ranges::adjacent_find(cells, is_off) == cells.end();
}

bool are_in_order(Cells cells) {
  return steps_are(cells, [](double step) { return step > 0; }) ||
         steps_are(cells, [](double step) { return step < 0; });
}

bool counts_up(Cells cells) {
  return all_are(cells, is_whole) && steps_are(cells, [](double step) { return step == 1; });
}

bool counts_from_0(Cells cells) { return counts_up(cells) && cells[0].text == "0"; }

// What sets an edge of a plain block apart: pandas's own 0, 1, 2, years, or the only whole numbers of a
// table.
bool stands_out(Cells edge, Cells rest) {
  if (!all_are(edge, is_whole) || !are_in_order(edge)) return false;
  if (counts_from_0(edge)) return edge.size() > 2 || all_are(rest, is_real);
  if (all_are(edge, is_year)) return edge.size() > 1 ? !all_are(rest, is_year) : any_is(rest, is_real);
  return edge.size() > 2 && rest.size() > edge.size() && all_are(rest, is_real);
}

[[noreturn]] void ask(std::string_view edge, std::string_view role, std::string_view flag, std::int64_t with,
                      std::int64_t without) {
  throw InputError(fmt::format("{0} {3} could be {1} or data; pass {2} {3} for {1}, or {2} {4} for data",
                               edge, role, flag, with, without));
}

// Remarks to the right of the numbers may have a name or not.
bool is_as_wide(const SampledRow& header, const SampledRow& row) {
  return row.end <= header.width && header.width <= row.fields;
}

bool is_one_short(const SampledRow& header, const SampledRow& row) {
  return header.width + 1 == row.end && header.fields < row.fields;
}

// The "e+03" of the line "1.0e+03 *", which MATLAB prints above large numbers.
std::string_view scale_in(std::string_view line) {
  if (!trimmed(line).ends_with('*')) return {};
  const std::string_view factor = trimmed(line.substr(0, line.find('*')));
  const std::size_t exponent = factor.find('e');
  const bool is_power = exponent != std::string_view::npos && parse_real(factor.substr(0, exponent)) == 1;
  return is_power && parse_real(factor) ? factor.substr(exponent) : "";
}

class MarginFinder : Margins {
 public:
  MarginFinder(Lines lines, Rows rows, char separator, const ReadOptions& options,
               std::vector<std::string>& notes)
      : Margins{lines, options.skip_cols.value_or(0)},
        rows_(rows),
        separator_(separator),
        options_(options),
        notes_(notes) {}

  Margins find() {
    if (!rows_.empty() && rows_[0].lines.number() <= options_.skip_rows) take_header();
    body.skip_to(options_.skip_rows.value_or(0));
    while (!options_.skip_rows && rows_.size() > 1 && (is_title() || is_header_of_numbers())) skip_row();
    if (are_names(cells_of(rows_, 0))) throw InputError("it holds no numbers");
    while (!options_.skip_cols && first_col + 1 < rows_[0].fields && holds_labels()) skip_column();
    has_labels = any_is(cells_of(rows_, 0, first_col), [](auto text) { return !text.empty(); });
    find_right_edge();
    take_names();
    const std::int64_t row = rows_[0].lines.number();
    if (!options_.skip_rows && rows_.size() > 1 && may_be_header())
      ask("row", "a header", "--skip-rows", row, row - 1);
    std::int64_t col = first_col;
    while (!options_.skip_cols && col + 1 < end_col && may_be_labels(col)) ++col;
    if (col > first_col) ask("column", "labels", "--skip-cols", col, first_col);
    return *this;
  }

 private:
  [[nodiscard]] std::vector<Cell> column(std::int64_t col, std::size_t first_row = 0) const {
    return cells_of(rows_.subspan(first_row), col, col + 1);
  }

  // In quotes that they did not need, beside numbers without any.
  [[nodiscard]] bool are_quoted_as_text(Cells cells, Cells others) const {
    const auto is_bare = [](const Cell& cell) { return !cell.is_quoted && !cell.text.empty(); };
    const auto is_bare_number = [](const Cell& cell) { return !cell.is_quoted && is_number(cell.text); };
    const auto needs_quotes = [&](auto text) {
      return text.empty() || (contains(text, ",") && (separator_ == ',' || is_number(text)));
    };
    if (separator_ != ';' && all_are(cells, needs_quotes)) return false;
    return std::ranges::none_of(cells, is_bare) && std::ranges::any_of(others, is_bare_number);
  }

  // Words above the numbers; or, above rows without labels, words and a number, as in "Results for 2024".
  [[nodiscard]] bool is_title() const {
    const SampledRow& row = rows_[0];
    auto middle = rows_.begin() + std::ssize(rows_) / 2;
    while (middle->end == 0 && middle + 1 != rows_.end()) ++middle;
    const Cells cells = row.part(first_col);
    if (!scale_in(row.lines.line()).empty()) return true;
    if (has_number(cells)) {
      const bool may_be_data =
          row.width == middle->width || (row.width == middle->width + 1 && any_is(cells.subspan(1), is_real));
      return has_word(cells.first(1)) && !is_name(middle->at(first_col)) &&
             (!may_be_data || are_mostly_words(cells));
    }
    std::int64_t labels = first_col;
    while (labels < std::ssize(middle->cells) && !is_number(middle->at(labels))) ++labels;
    // Under its header, pandas writes a row of NaN as a label and empty cells.
    const bool lacks_values = is_named(rows_[1]) && row.fields == rows_[1].fields && rows_[1].end > 0;
    return has_word(row.part(labels - (labels > 0 && is_one_short(row, *middle)))) ||
           (are_names(cells) && !lacks_values);
  }

  [[nodiscard]] bool is_header_of_numbers() const {
    const SampledRow& row = rows_[0];
    if (are_quoted_as_text(row.cells, rows_[1].cells)) return true;
    std::int64_t left = 0;
    while (left < std::ssize(rows_[1].cells) && rows_[1].at(left).empty()) ++left;
    const std::vector<Cell> labels = column(left, 1);
    const bool has_text_labels = !has_number(labels) || are_quoted_as_text(labels, rows_[1].cells);
    if (is_one_short(row, rows_[1]) && !is_name(row.at(left)))
      return has_text_labels || (counts_from_0(row.cells) && counts_from_0(labels));
    // An empty corner alone may be a missing value, and under a header a missing label.
    const Cells heads = row.part(left + 1);
    if (!is_as_wide(row, rows_[1]) || !is_unnamed(row.at(left)) || (is_named(row) && has_number(heads)))
      return false;
    return has_text_labels || has_word(heads) || all_are(heads, has_comment_mark) || counts_from_0(heads) ||
           (counts_up(labels) && labels.size() > (all_are(labels, is_year) ? 1 : 2));
  }

  [[nodiscard]] bool is_named(const SampledRow& row) const { return header_ && is_as_wide(*header_, row); }
  [[nodiscard]] bool has_short_header() const { return header_ && is_one_short(*header_, rows_[0]); }

  [[nodiscard]] bool holds_labels() const {
    const std::vector<Cell> cells = column(first_col);
    if (is_named(rows_[0]) && is_unnamed(header_->at(first_col))) return true;
    if (all_are(cells, is_unnamed)) return !is_named(rows_[0]);  // with a name, it is a column of NaN
    if (!has_number(cells) && (has_word(cells) || all_are(cells, has_comment_mark))) return true;
    if (are_quoted_as_text(cells, cells_of(rows_, first_col + 1))) return true;
    if (first_col > 0 || !has_short_header()) return false;
    // A title may by chance have one word or comma too few, but hardly one tab. V1 is R's own name.
    const bool is_no_title = !has_number(cells) || separator_ == '\t' ||
                             ((separator_ != blank_separator || counts_from_0(header_->cells)) &&
                              cells.size() > 1 && counts_up(cells));
    return header_->at(0) == "V1" || (header_->width > 1 && is_no_title);
  }

  // A single row is no evidence of remarks: its word may stand for a number.
  void find_right_edge() {
    for (const SampledRow& row : rows_) end_col = std::max(end_col, row.end > 0 ? row.width : 0);
    while (rows_.size() > 1 && end_col > first_col + 1 && all_are(column(end_col - 1), is_name)) {
      if (is_named(rows_[0]) && !header_->at(end_col - 1).empty() && !has_word(column(end_col - 1))) break;
      has_remarks = true;
      --end_col;
    }
    if (has_remarks)
      notes_.push_back(fmt::format("skipped the columns from {} on, which hold no number", end_col + 1));
  }

  // The sample has only the start of a long header.
  void take_names() {
    const std::int64_t shift = has_short_header() && first_col > 0 ? 1 : 0;
    if (!is_named(rows_[0]) && shift == 0) return;
    Row header;
    header.split(header_->lines.line(), separator_);
    const Cells cells = header.part(first_col - shift, has_remarks ? end_col - shift : INT64_MAX);
    names.assign(cells.begin(), cells.end());
  }

  [[nodiscard]] bool may_be_header() const {
    const std::string_view corner = rows_[0].at(first_col - 1);
    const Cells cells = rows_[0].part(first_col, end_col);
    const std::vector<Cell> rest = cells_of(rows_.subspan(1), first_col, end_col);
    // A header may have a second line.
    if (!names.empty())
      return (has_labels && corner.empty()) ||
             (cells.size() > 1 && all_are(cells, is_year) && !any_is(rest, is_year));
    // The first label may be the corner of a header, unless it is like the next.
    const bool has_corner = has_labels && !are_of_one_series(corner, rows_[1].at(first_col - 1));
    return (has_corner && (all_are(cells, is_whole) || are_in_order(cells))) || stands_out(cells, rest);
  }

  [[nodiscard]] bool may_be_labels(std::int64_t col) const {
    const std::vector<Cell> cells = column(col);
    const std::vector<Cell> rest = cells_of(rows_, col + 1, end_col);
    if (col - first_col + 1 >= std::ssize(names)) {
      // "My matrix" may name two of three columns, unless a colon or an empty line follows it.
      const bool is_short = col == 0 && has_short_header() && (!options_.skip_rows || header_->end > 0) &&
                            !(options_.decimal && header_->width == 1) && !body.line().ends_with(':') &&
                            body.number() + 1 == rows_[0].lines.number();
      const bool is_scale = cells.size() > 2 && are_in_order(cells);
      if (is_short && (all_are(cells, is_whole) || (is_scale && header_->width > 1))) return true;
      return cells.size() > 1 && stands_out(cells, rest);
    }
    const std::string_view name = names[col - first_col].text;
    if (are_of_one_series(name, names[col - first_col + 1].text)) return false;
    if (names_labels(name) || (has_word(cells) && !has_number(cells))) return true;
    if (cells.size() < 2 || !all_are(cells, is_whole)) return false;
    // Labels that repeat need another column to tell their rows apart.
    const bool is_inner = has_labels && rows_[0].at(col - 1) == rows_[1].at(col - 1);
    const bool is_odd = any_is(rest, is_real) ? has_labels || cells.size() > 2 || counts_up(cells)
                                              : cells.size() > 2 && counts_up(cells);
    return is_inner || all_are(cells, is_year) || (is_odd && are_in_order(cells));
  }

  void take_header() {
    header_ = rows_.data();
    rows_ = rows_.subspan(1);
  }

  void skip_row() {
    take_header();
    body = header_->lines;
    if (scale.empty()) scale = scale_in(body.line());
    notes_.push_back(
        fmt::format("skipped row {} as a title or header: {}", body.number(), excerpt(body.line())));
  }

  void skip_column() {
    const std::string_view first = rows_[0].at(first_col++);
    notes_.push_back(fmt::format("skipped column {} as labels: {}", first_col, excerpt(first)));
  }

  Rows rows_;  // those not skipped so far
  char separator_;
  const ReadOptions& options_;
  std::vector<std::string>& notes_;
  const SampledRow* header_ = nullptr;  // the last row skipped
};

}  // namespace

std::string header_hint(std::int64_t row) {
  return fmt::format("; if row {0} is a header, pass --skip-rows {0}", row);
}

std::string labels_hint(std::int64_t col) {
  return fmt::format("; if column {0} holds labels, pass --skip-cols {0}", col);
}

Margins find_margins(Lines lines, const Dialect& dialect, const ReadOptions& options,
                     std::vector<std::string>& notes) {
  return MarginFinder(lines, corner_rows(lines, dialect, options), dialect.separator, options, notes).find();
}

}  // namespace hetero::cli
