#include "files/margins.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <span>

#include "base/errors.hpp"
#include "base/words.hpp"
#include "files/cells.hpp"
#include "files/numbers.hpp"

namespace hetero::cli {
namespace {

struct Row {
  Lines before;  // next() gives this row
  std::int64_t number = 0;
  std::string_view line;
  std::vector<Cell> cells;  // only the first of a long row
  std::int64_t width = 0;
};

using Rows = std::span<const Row>;
using Texts = std::vector<std::string_view>;

// Margins are judged from the top left corner. What contradicts them further on is an error there.
std::vector<Row> corner_rows(Lines lines, char separator, std::int64_t skipped_cols) {
  constexpr std::size_t most_rows = 100;
  constexpr std::size_t enough_rows = 4;
  constexpr std::size_t enough_bytes = 1 << 20;
  constexpr std::int64_t most_cells = 100;
  std::vector<Row> rows;
  std::vector<Cell> cells;
  std::size_t bytes = 0;
  for (Lines before = lines; rows.size() < most_rows && lines.next(); before = lines) {
    if (is_comment(lines.line())) continue;
    split_cells(lines.line(), separator, cells);
    if (cells.empty()) continue;
    const std::int64_t kept = std::min(std::ssize(cells) - most_cells, skipped_cols) + most_cells;
    rows.push_back(
        {before, lines.number(), lines.line(), {cells.begin(), cells.begin() + kept}, std::ssize(cells)});
    bytes += lines.line().size();
    if (rows.size() >= enough_rows && bytes > enough_bytes) break;
  }
  return rows;
}

Texts texts_from(const Row& row, std::int64_t first_col) {
  Texts texts;
  for (std::int64_t col = first_col; col < std::ssize(row.cells); ++col) texts.push_back(row.cells[col].text);
  return texts;
}

Texts column_of(Rows rows, std::int64_t col) {
  Texts texts;
  for (const Row& row : rows) texts.push_back(col < std::ssize(row.cells) ? row.cells[col].text : "");
  return texts;
}

template <class Predicate>
bool all_are(const Texts& texts, Predicate predicate) {
  return std::all_of(texts.begin(), texts.end(), predicate);
}

bool is_blank(std::string_view text) { return text.empty(); }

// Whole numbers that rise by one from `first`, or from anywhere.
bool counts_up(const Texts& texts, std::optional<std::int64_t> first = std::nullopt) {
  if (texts.empty()) return false;
  if (!first) first = parse_count(texts.front());
  for (std::int64_t i = 0; i < std::ssize(texts); ++i) {
    const auto count = parse_count(texts[i]);
    if (!first || !count || *count - i != *first) return false;
  }
  return true;
}

// Written as a program writes reals, unlike an index beside them.
bool are_written_as_reals(const Texts& texts) {
  return !texts.empty() && all_are(texts, [](std::string_view text) {
    return text.find_first_of(".,eEijnN") != std::string_view::npos;
  });
}

// A program that writes 7.0 would not write the 0, 1 and 2 of the same matrix without their ".0".
bool has_whole_real(Rows rows, std::int64_t first_col) {
  return std::any_of(rows.begin(), rows.end(), [&](const Row& row) {
    const Texts texts = texts_from(row, first_col);
    return std::any_of(texts.begin(), texts.end(),
                       [](std::string_view text) { return text.ends_with(".0") || text.ends_with(",0"); });
  });
}

bool are_all_written_as_reals(Rows rows, std::int64_t first_col) {
  return std::all_of(rows.begin(), rows.end(),
                     [&](const Row& row) { return are_written_as_reals(texts_from(row, first_col)); });
}

class MarginFinder {
 public:
  MarginFinder(Rows rows, const ReadOptions& options, std::vector<std::string>& notes)
      : rows_(rows), options_(options), notes_(notes), first_col_(options.skip_cols.value_or(0)) {}

  Margins find() {
    if (!options_.skip_rows) skip_titles();
    if (!options_.skip_cols) skip_empty_columns();
    const std::int64_t first_filled_col = first_col_;
    if (!options_.skip_rows && !options_.skip_cols) skip_numbered_header_and_index();
    if (!options_.skip_cols) skip_labels();
    if (!options_.skip_rows && !header_) check_for_numbered_header(first_col_ > first_filled_col);
    if (!options_.skip_cols && first_col_ == first_filled_col) check_for_numbered_labels();
    return {rows_.front().before, first_col_, find_words_on_the_right()};
  }

 private:
  void skip_row(std::string_view what) {
    header_ = &rows_.front();
    notes_.push_back(fmt::format("skipped row {} as {}: {}", header_->number, what, excerpt(header_->line)));
    rows_ = rows_.subspan(1);
  }

  void skip_column(std::string_view what) {
    notes_.push_back(fmt::format("skipped column {} as {}: {}", first_col_ + 1, what,
                                 excerpt(column_of(rows_, first_col_).front())));
    ++first_col_;
  }

  // A row without anything meant as a number; or one that starts with a word and is not shaped like the
  // rows of numbers, such as "Results for 2024".
  [[nodiscard]] bool is_title(const Row& row) const {
    const Texts texts = texts_from(row, first_col_);
    if (all_are(texts, is_name)) return true;
    const Row& typical = rows_[rows_.size() / 2];
    if (texts.front().empty() || !is_name(texts.front()) || first_col_ >= std::ssize(typical.cells))
      return false;
    const bool has_labels = is_name(typical.cells[first_col_].text);
    const auto words = std::count_if(texts.begin(), texts.end(), is_name);
    return !has_labels && (row.width != typical.width || 2 * words > std::ssize(texts));
  }

  void skip_titles() {
    while (rows_.size() > 1 && is_title(rows_.front())) skip_row("a title or header");
    if (all_are(texts_from(rows_.front(), 0), is_name)) throw InputError("it holds no numbers");
  }

  void skip_empty_columns() {
    while (all_are(column_of(rows_, first_col_), is_blank) && first_col_ < rows_.front().width) ++first_col_;
    if (first_col_ > 0)
      notes_.push_back(fmt::format("skipped {} on the left", count_of(first_col_, "empty column")));
  }

  // pandas writes 0,1,2 above rows that start with their index. The corner is empty, a name, or left out.
  void skip_numbered_header_and_index() {
    if (rows_.size() < 2) return;
    const Row& first = rows_.front();
    const Texts below = column_of(rows_.subspan(1), first_col_);
    const std::string_view corner = column_of(rows_, first_col_).front();
    const bool lacks_corner = first.width + 1 == rows_[1].width;
    const Texts names = texts_from(first, first_col_ + (lacks_corner ? 0 : 1));
    if (std::any_of(below.begin(), below.end(), is_blank) || (!lacks_corner && !is_name(corner))) return;
    const auto both_count_from = [&](int start) {
      return names.size() > 1 && counts_up(names, start) && counts_up(below, start);
    };
    if (both_count_from(0) ||
        (corner.empty() && (counts_up(names, 0) || all_are(below, is_name) || both_count_from(1)))) {
      skip_row("a header");
      skip_column("labels");
    }
  }

  // pandas and R leave the cell above the labels empty, or leave it out and quote the labels.
  [[nodiscard]] bool header_announces_labels() const {
    if (header_ == nullptr) return false;
    const Row& first = rows_.front();
    if (header_->width == first.width) {
      return first_col_ < std::ssize(header_->cells) && header_->cells[first_col_].text.empty();
    }
    return first_col_ == 0 && header_->width + 1 == first.width && first.cells.front().is_quoted &&
           !first.cells.back().is_quoted;
  }

  void skip_labels() {
    while (first_col_ + 1 < std::ssize(rows_.front().cells)) {
      if (!header_announces_labels() && !all_are(column_of(rows_, first_col_), is_name)) return;
      skip_column("labels");
    }
  }

  // pandas numbers its columns from 0, and years may head a table with labels.
  void check_for_numbered_header(bool has_labels) {
    const Row& first = rows_.front();
    const Texts texts = texts_from(first, first_col_);
    if (rows_.size() < 2 || !counts_up(texts, has_labels ? std::nullopt : std::optional<std::int64_t>(0)))
      return;
    const Rows below = rows_.subspan(1);
    if (are_all_written_as_reals(below, first_col_) && has_whole_real(below, first_col_))
      return skip_row("a header");
    const std::string advice = fmt::format("--skip-rows {}", first.number);
    if (are_written_as_reals(texts_from(below.front(), first_col_))) {
      throw InputError(
          fmt::format("row {}, column {}: {} could number the columns or be data; pass {} to skip it, or "
                      "--skip-rows {} to "
                      "keep it",
                      first.number, first_col_ + 1, excerpt(first.line), advice, first.number - 1));
    }
    if (texts.size() > 1) {
      notes_.push_back(
          fmt::format("read row {} as data; if it numbers the columns, pass {}", first.number, advice));
    }
  }

  void check_for_numbered_labels() {
    const Texts column = column_of(rows_, first_col_);
    const bool counts_rows = counts_up(column, 0) || (header_ != nullptr && counts_up(column, 1));
    if (rows_.size() < 2 || rows_.front().width < first_col_ + 2 || !counts_rows) return;
    if (are_all_written_as_reals(rows_, first_col_ + 1) && has_whole_real(rows_, first_col_ + 1))
      return skip_column("labels");
    const bool header_is_short =
        header_ != nullptr && header_->width > 1 && header_->width + 1 == rows_.front().width;
    if (header_is_short || are_written_as_reals(column_of(rows_, first_col_ + 1))) {
      throw InputError(
          fmt::format("row {}, column {}: this column could number the rows or be data; pass --skip-cols {} "
                      "to skip it, or "
                      "--skip-cols {} to keep it",
                      rows_.front().number, first_col_ + 1, first_col_ + 1, first_col_));
    }
    notes_.push_back(
        fmt::format("read column {0} as data; if it numbers the rows, pass --skip-cols {0}", first_col_ + 1));
  }

  // A single row is no evidence: its word may stand for a number.
  std::optional<std::int64_t> find_words_on_the_right() {
    const std::int64_t width = rows_.front().width;
    if (rows_.size() < 2 || width > std::ssize(rows_.front().cells)) return std::nullopt;
    std::int64_t end = width;
    while (end > first_col_ + 1 && all_are(column_of(rows_, end - 1), is_name)) --end;
    if (end == width) return std::nullopt;
    notes_.push_back(fmt::format("skipped the words from column {} on: {}", end + 1,
                                 excerpt(rows_.front().cells.back().text)));
    return end;
  }

  Rows rows_;  // those not skipped so far
  const ReadOptions& options_;
  std::vector<std::string>& notes_;
  std::int64_t first_col_;
  const Row* header_ = nullptr;  // the last row skipped
};

}  // namespace

Margins find_margins(Lines lines, char separator, const ReadOptions& options,
                     std::vector<std::string>& notes) {
  const std::vector<Row> rows = corner_rows(lines, separator, options.skip_cols.value_or(0));
  if (rows.empty()) throw InputError("it holds no numbers");
  return MarginFinder(rows, options, notes).find();
}

}  // namespace hetero::cli
