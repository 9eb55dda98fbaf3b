// The writer's own signs come first: quotes around some cells only, an empty corner cell, a header one cell
// short. Where there is none, a margin is a row or a column with words and no number.
#include "files/margins.hpp"

#include <fmt/core.h>

#include <utility>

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

// For a row that starts like a comment.
bool could_be_labelled(const Row& row, Rows above, char separator) {
  if (!all_are(row.part(1), is_number)) return false;
  if (above.empty()) return separator != blank_separator;
  if (row.fields < above.back().end) return false;
  if (above.size() == 1 && row.fields == above[0].fields + 1 && separator != blank_separator)
    return row.at(0).size() > 1;  // under a header one cell short
  return !is_number(above.back().at(0)) && std::abs(row.fields - above.back().fields) <= 1;
}

// Margins are judged from the top left corner. What contradicts them further on is an error there.
// Lines that start like comments count only if the table ends with them, as under the labels #1, #2 ...
std::vector<SampledRow> corner_rows(Lines lines, char separator, std::int64_t skipped_cols) {
  constexpr std::int64_t side = 100;
  constexpr std::int64_t enough_rows = 4;
  constexpr std::size_t enough_bytes = 1 << 18;
  std::vector<SampledRow> rows;
  std::int64_t unmarked = 0;
  std::size_t bytes = 0;
  for (Row row; unmarked < side && (unmarked < enough_rows || bytes < enough_bytes) && lines.next();) {
    row.read(lines, separator);
    const Cells cells = row.part(0, skipped_cols + side);
    if (cells.empty()) continue;
    // After an empty corner, # may start a name; a tab and one remark are an indented comment.
    const bool is_header = rows.empty() && row.at(0).empty() && (row.fields > 2 || !has_word(cells));
    if (!has_comment_mark(lines.line()) || is_header) {
      rows.erase(rows.begin() + unmarked++, rows.end());
      bytes += lines.line().size();
    } else if (std::ssize(rows) >= side || !could_be_labelled(row, rows, separator)) {
      continue;
    }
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
bool is_real(std::string_view text) {
  return text.find_first_of(".,eEijnN") < text.size() && is_number(text);
}

// pandas writes the empty corner cell of a file that it has read as "Unnamed: 0".
bool is_unnamed(std::string_view text) { return text.empty() || text.starts_with("Unnamed: "); }

// Whole numbers that rise by one from `first`, or from anywhere.
bool counts_up(Cells cells, std::optional<std::int64_t> first = std::nullopt) {
  if (!all_are(cells, is_whole)) return false;
  auto next = static_cast<std::uint64_t>(first.value_or(*parse_count(cells.front().text)));
  return all_are(cells, [&](auto text) { return std::cmp_equal(*parse_count(text), next++); });
}

// A program that writes 7.0 would not write the 0, 1 and 2 of the same matrix without their ".0".
bool stand_out(Cells edge, Cells others) {
  const auto is_whole_real = [](auto text) { return text.ends_with(".0") || text.ends_with(",0"); };
  return all_are(edge, is_whole) && all_are(others, is_real) && any_is(others, is_whole_real);
}

// Remarks to the right of the numbers may have a name or not.
bool is_as_wide(const SampledRow& header, const SampledRow& row) {
  return row.end <= header.width && header.width <= row.width;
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

enum class Edge { row, column };
enum class Doubt { note, refuse };

class MarginFinder : Margins {
 public:
  MarginFinder(const Margins& start, Rows rows, const ReadOptions& options, std::vector<std::string>& notes)
      : Margins(start), rows_(rows), options_(options), notes_(notes) {}

  Margins find() {
    while (!options_.skip_rows && rows_.size() > 1 && (is_title() || is_header_of_numbers())) skip_row();
    if (are_names(cells_of(rows_, 0))) throw InputError("it holds no numbers");
    while (!options_.skip_cols && first_col + 1 < rows_[0].fields && holds_labels()) skip_column();
    find_right_edge();
    const bool has_labels = !options_.skip_cols && !rows_[0].at(first_col - 1).empty();
    if (rows_.size() > 1 && !options_.skip_rows) judge_first_row(has_labels);
    if (!options_.skip_cols) judge_first_column(has_labels);
    has_numbered_labels = all_are(column(0), [](auto text) { return text.empty() || is_digit(text[0]); });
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
      return text.empty() || (contains(text, ",") && (separator == ',' || is_number(text)));
    };
    if (separator != ';' && all_are(cells, needs_quotes)) return false;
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
    const bool lacks_values =
        headers_ == 1 && row.fields == rows_[1].fields && rows_[1].end > 0 && row.width <= labels;
    return has_word(row.part(labels - (labels > 0 && is_one_short(row, *middle)))) ||
           (are_names(cells) && !lacks_values);
  }

  bool is_header_of_numbers() {
    const SampledRow& row = rows_[0];
    if (are_quoted_as_text(row.cells, rows_[1].cells)) return true;
    std::int64_t left = 0;
    while (left < std::ssize(rows_[1].cells) && rows_[1].at(left).empty()) ++left;
    const std::string_view corner = row.at(left);
    const bool is_short = is_one_short(row, rows_[1]) && !is_name(corner);
    if (options_.skip_cols || !(is_short || (is_as_wide(row, rows_[1]) && is_name(corner)))) return false;
    const Cells names = row.part(is_short ? left : left + 1);
    const std::vector<Cell> labels = column(left, 1);
    const bool has_text_labels = !has_number(labels) || are_quoted_as_text(labels, rows_[1].cells);
    // An empty corner alone may be a missing value, so a margin must agree with it.
    const bool agrees = has_text_labels || has_word(names) || all_are(names, has_comment_mark) ||
                        counts_up(names, 0) || (labels.size() > 1 && counts_up(labels));
    const bool is_counted = names.size() > 1 && counts_up(names, 0) && counts_up(labels, 0);
    if (!is_counted && !(is_unnamed(corner) ? agrees : is_short && has_text_labels)) return false;
    // Under a header, the corner may be a missing label.
    if (corner.empty() && headers_ > 0 && has_number(names) && !all_are(names, is_whole))
      doubt(Edge::row, Doubt::refuse);
    declared_cols_ = left + 1;
    return true;
  }

  [[nodiscard]] bool holds_labels() const {
    const std::vector<Cell> cells = column(first_col);
    if (first_col < declared_cols_ || are_quoted_as_text(cells, cells_of(rows_, first_col + 1))) return true;
    if (!has_number(cells) && (has_word(cells) || are_names(cells) || all_are(cells, has_comment_mark)))
      return true;
    if (header_ && is_as_wide(*header_, rows_[0])) return is_unnamed(header_->at(first_col));
    if (!header_ || first_col > 0 || !is_one_short(*header_, rows_[0]) || header_->end > 0) return false;
    // A title may by chance have one word or comma too few, but hardly one tab. V1 is R's own name.
    const bool is_no_title = !has_number(cells) || (separator == '\t' && all_are(cells, is_whole)) ||
                             (separator != blank_separator && cells.size() > 1 && counts_up(cells));
    return header_->at(0) == "V1" || (header_->width > 1 && is_no_title);
  }

  // pandas numbers its columns from 0, and years may head a table with labels.
  void judge_first_row(bool has_labels) {
    if (header_ && header_->width + (header_->width > 1 ? first_col : 0) >= rows_[0].end) return;
    const Cells cells = rows_[0].part(first_col, end_col);
    const bool counts = has_labels && cells.size() > 1 ? counts_up(cells) : counts_up(cells, 0);
    const bool stands_out = stand_out(cells, cells_of(rows_.subspan(1), first_col, end_col));
    if (counts && stands_out) return skip_row();
    const bool is_unlike_next = all_are(rows_[1].part(first_col, end_col), is_real);
    if (counts && is_unlike_next) doubt(Edge::row, Doubt::refuse);
    if (has_labels || stands_out || (cells.size() > 1 && (counts || (is_unlike_next && counts_up(cells)))))
      doubt(Edge::row, Doubt::note);
  }

  void judge_first_column(bool has_labels) {
    if (first_col + 1 >= rows_[0].end) return;
    const std::vector<Cell> cells = column(first_col);
    const bool counts = cells.size() > 1 && counts_up(cells);
    const bool is_index = counts && (counts_up(cells, 0) || (header_ && counts_up(cells, 1)));
    const bool stands_out = stand_out(cells, cells_of(rows_, first_col + 1, end_col));
    if (!has_labels && is_index && stands_out) return skip_column();
    const bool is_unlike_next = all_are(cells, is_whole) && all_are(column(first_col + 1), is_real);
    const bool lacks_name = header_ && header_->width + first_col + 1 == rows_[0].width;
    int signs = is_index + is_unlike_next;
    if (first_col == 0 && header_ && header_->width > 1 && is_one_short(*header_, rows_[0])) {
      const std::string_view line = header_->lines.line();
      const bool is_prose = separator == blank_separator ? !line.starts_with(' ') : contains(line, ", ");
      signs += is_prose || header_->end > 0 ? 1 : 2;
    }
    if (!has_labels && signs >= 2) doubt(Edge::column, Doubt::refuse);
    if (is_index || (stands_out && cells.size() > 1) || lacks_name || (counts && (header_ || is_unlike_next)))
      doubt(Edge::column, Doubt::note);
  }

  // A single row is no evidence of remarks: its word may stand for a number.
  void find_right_edge() {
    for (const SampledRow& row : rows_) end_col = std::max(end_col, row.end > 0 ? row.width : 0);
    while (rows_.size() > 1 && end_col > first_col + 1 && all_are(column(end_col - 1), is_name)) {
      has_remarks = true;
      --end_col;
    }
    if (has_remarks || (header_ && header_->width > end_col && header_->fields == rows_[0].fields))
      notes_.push_back(fmt::format("skipped the columns from {} on, which hold no number", end_col + 1));
  }

  void skip_row() {
    header_ = rows_.data();
    rows_ = rows_.subspan(1);
    body = header_->lines;
    headers_ += header_->width == rows_[0].fields ? 1 : 0;
    if (scale.empty()) scale = scale_in(body.line());
    notes_.push_back(
        fmt::format("skipped row {} as a title or header: {}", body.number(), excerpt(body.line())));
  }

  void skip_column() {
    const std::string_view first = rows_[0].at(first_col++);
    notes_.push_back(fmt::format("skipped column {} as labels: {}", first_col, excerpt(first)));
  }

  // The first row or column may be names, but need not be.
  void doubt(Edge edge, Doubt answer) {
    const std::int64_t row = rows_[0].lines.number();
    const bool is_row = edge == Edge::row;
    const std::int64_t number = is_row ? row : first_col + 1;
    const std::string hint = is_row ? header_hint(number) : labels_hint(number);
    if (answer == Doubt::refuse) {
      throw InputError(
          fmt::format("row {}, column {}: this can be read in two ways{}, and if not, --skip-{} {}", row,
                      first_col + 1, hint, is_row ? "rows" : "cols", number - 1));
    }
    notes_.push_back(fmt::format("read {} {} as data{}", is_row ? "row" : "column", number, hint));
  }

  Rows rows_;  // those not skipped so far
  const ReadOptions& options_;
  std::vector<std::string>& notes_;
  const SampledRow* header_ = nullptr;  // the last row skipped
  int headers_ = 0;                     // skipped rows that are as wide as the next
  std::int64_t declared_cols_ = 0;      // labels that came with a header of numbers
};

}  // namespace

std::string header_hint(std::int64_t row) {
  return fmt::format("; if row {0} is a header, pass --skip-rows {0}", row);
}

std::string labels_hint(std::int64_t col) {
  return fmt::format("; if column {0} holds labels, pass --skip-cols {0}", col);
}

bool Margins::is_comment(std::string_view line, const Row& row) const {
  if (!has_comment_mark(line)) return false;
  const Cells values = row.part(first_col, end_col);
  if (first_col == 0 || row.at(0).empty() || row.fields < end_col || values.empty() || has_word(values))
    return true;
  // Among labels such as 1, 2, 3 or dates, "#4" is a row that was put out of use.
  const std::string_view label = trimmed(row.at(0).substr(1));
  return label.empty() ? separator == blank_separator || has_numbered_labels
                       : has_numbered_labels && is_digit(label[0]);
}

Margins find_margins(Lines lines, char separator, const ReadOptions& options,
                     std::vector<std::string>& notes) {
  const Margins start{lines, separator, options.skip_cols.value_or(0)};
  return MarginFinder(start, corner_rows(lines, separator, start.first_col), options, notes).find();
}

}  // namespace hetero::cli
