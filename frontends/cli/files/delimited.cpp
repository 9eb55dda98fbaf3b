#include "files/delimited.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/errors.hpp"
#include "base/words.hpp"
#include "files/cells.hpp"
#include "files/dialect.hpp"
#include "files/margins.hpp"
#include "files/numbers.hpp"
#include "files/plain_cells.hpp"

namespace hetero::cli {
namespace {

// Octave's own text format is rows of numbers under comments, but only for one full matrix.
void refuse_other_octave_values(Lines lines) {
  if (!lines.rest().starts_with("# Created by Octave") && !lines.rest().starts_with("# name: ")) return;
  int variables = 0;
  while (lines.next()) {
    const std::string_view line = lines.line();
    if (line.starts_with("# name: ")) ++variables;
    const bool is_full = (line.ends_with("matrix") || line.ends_with("scalar")) &&
                         !contains(line, "sparse") && !contains(line, "diagonal") &&
                         !contains(line, "permutation");
    if (variables > 1 || line.starts_with("# ndims: ") || (line.starts_with("# type: ") && !is_full)) {
      throw InputError(fmt::format(
          "row {}: with {}, this Octave file is not one full matrix; save it with csvwrite(file, full(A))",
          lines.number(), excerpt(line)));
    }
  }
}

// Excel's first line "sep=;".
std::optional<char> take_declared_separator(Lines& lines) {
  Lines after = lines;
  if (!after.next() || after.line().size() != 5 || !after.line().starts_with("sep=")) return std::nullopt;
  if (!contains(",;\t |:", after.line().substr(4)))
    throw InputError("row 1: sep= must name one of , ; | : a tab or a space");
  lines = after;
  return lines.line().back();
}

void note_comments(Lines lines, std::vector<std::string>& notes) {
  std::int64_t count = 0;
  Lines first = lines;
  while (lines.next()) {
    if (is_comment(lines.line()) && count++ == 0) first = lines;
  }
  if (count == 0) return;
  notes.push_back(fmt::format("skipped {}, from row {} on: {}", count_of(count, "comment line"),
                              first.number(), excerpt(first.line())));
}

class BodyReader {
 public:
  BodyReader(const Margins& margins, char separator, DecimalMark mark, const ReadOptions& options)
      : lines_(margins.body),
        first_col_(margins.first_col),
        end_col_(margins.end_col),
        separator_(separator),
        mark_(mark),
        options_(options) {}

  void read_into(Reading& reading) {
    while (lines_.next()) {
      if (!read_plain_row()) read_any_row();
    }
    if (rows_ == 0) throw InputError("it holds no numbers");
    if (mark_ == DecimalMark::comma && !options_.decimal)
      reading.notes.emplace_back("read ',' as the decimal mark");
    if (has_thousands_) reading.notes.emplace_back("skipped thousands separators");
    if (empty_rows_ > 0)
      reading.notes.push_back(fmt::format("skipped {}", count_of(empty_rows_, "empty row")));
    if (footer_) {
      reading.notes.push_back(
          fmt::format("skipped the words from row {} on: {}", footer_->number(), excerpt(footer_->line())));
    }
    if (const std::string label = lower_case(last_label_); label.starts_with("total") || label == "sum") {
      reading.notes.push_back(fmt::format("read row {}, labelled {}, as data; delete it if it is not",
                                          last_row_, excerpt(last_label_)));
    }
    const auto owner = std::make_shared<std::vector<double>>(std::move(numbers_));
    reading.matrix = {
        is_complex_ ? Type::c128 : Type::f64, rows_, cols_, Layout::row_major, {owner, owner->data()}};
  }

 private:
  [[noreturn]] void fail(std::int64_t col, std::string_view cause) const {
    throw InputError(fmt::format("row {}, column {}: {}", lines_.number(), col + 1, cause));
  }

  void make_room_for_row() {
    const std::size_t count = cols_ * (is_complex_ ? 2 : 1);
    if (numbers_.size() + count <= numbers_.capacity()) return;
    // The rows so far tell how many more the rest of the text holds, so that one more allocation is enough.
    const double rows_to_come =
        static_cast<double>(lines_.rest().size()) / static_cast<double>(lines_.line().size() + 1);
    const double expected =
        static_cast<double>(numbers_.size()) + static_cast<double>(count) * (1 + rows_to_come);
    const auto least = static_cast<double>(numbers_.size() + count);
    require_memory("its matrix", least * sizeof(double), options_.memory_bytes);
    const double wanted =
        std::min(std::max(expected * 1.1, least * 1.5), options_.memory_bytes / sizeof(double));
    numbers_.reserve(static_cast<std::size_t>(wanted));
  }

  // The fast path, for a row of plain numbers as wide as the ones above. If it is anything else,
  // nothing is kept.
  bool read_plain_row() {
    if (rows_ == 0 || footer_ || end_col_) return false;
    std::string_view line = lines_.line();
    if (mark_ == DecimalMark::comma) {
      if (separator_ == ',' || contains(line, ".")) return false;
      with_points_.resize(line.size());
      std::replace_copy(line.begin(), line.end(), with_points_.begin(), ',', '.');
      line = with_points_;
    }
    if (std::ssize(line) < cols_ || (first_col_ > 0 && is_comment(line))) return false;
    for (std::int64_t col = 0; col < first_col_; ++col) take_cell(line, separator_);
    make_room_for_row();
    const std::size_t size_before = numbers_.size();
    if (!append_plain_numbers(line)) {
      numbers_.resize(size_before);
      return false;
    }
    finish_row();
    return true;
  }

  bool append_plain_numbers(std::string_view line) {
    PlainCells cells(line, separator_);
    for (std::int64_t col = 0; col < cols_; ++col) {
      double real = 0;
      double imaginary = 0;
      if (!(is_complex_ ? cells.take_complex(real, imaginary) : cells.take_real(real))) return false;
      numbers_.push_back(real);
      if (is_complex_) numbers_.push_back(imaginary);
    }
    return cells.at_end();
  }

  void read_any_row() {
    if (is_comment(lines_.line())) return;
    split_cells(lines_.line(), separator_, cells_);
    if (cells_.empty()) {
      ++empty_rows_since_last_;
      return;
    }
    if (is_footer()) {
      if (!footer_) footer_ = lines_;
      return;
    }
    if (footer_) {
      throw InputError(
          fmt::format("row {}, column 1: {} stands between rows of numbers; a file holds one matrix",
                      footer_->number(), excerpt(footer_->line())));
    }
    while (end_col_ && std::ssize(cells_) > *end_col_ && is_name(cells_.back().text)) cells_.pop_back();
    const std::int64_t width = std::ssize(cells_) - first_col_;
    if (rows_ == 0) cols_ = std::max<std::int64_t>(width, 1);
    for (std::int64_t col = 0; col < std::min(width, cols_); ++col) append(parse(first_col_ + col));
    if (width != cols_) fail_as_ragged(width);
    finish_row();
  }

  // Words alone, in fewer cells than a row of numbers has or after an empty row.
  [[nodiscard]] bool is_footer() const {
    if (rows_ == 0 || is_meant_as_number(cells_.front().text)) return false;
    const auto is_word = [](const Cell& cell) { return !is_meant_as_number(cell.text); };
    if (!std::all_of(cells_.begin(), cells_.end(), is_word)) return false;
    return empty_rows_since_last_ > 0 || (first_col_ == 0 && std::ssize(cells_) != cols_);
  }

  [[nodiscard]] CellValue parse(std::int64_t col) const {
    const std::string_view text = cells_[col].text;
    if (const auto cell = parse_cell(text, mark_)) return *cell;
    if (is_missing_value(text))
      fail(col, fmt::format("{} is a missing value; write 0 or nan there", excerpt(text)));
    std::string cause = text.empty() ? "the cell is empty; write 0 or nan there"
                                     : fmt::format("{} is not a number", excerpt(text));
    if (is_number(text)) {
      fail(col, fmt::format("{} does not fit the decimal {} of this file; --decimal sets the mark",
                            excerpt(text), mark_ == DecimalMark::point ? "point" : "comma"));
    }
    if (rows_ == 0) cause += fmt::format("; if this row is a header, pass --skip-rows {}", lines_.number());
    if (col == first_col_ && cols_ > 1)
      cause += fmt::format("; if this column holds labels, pass --skip-cols {}", col + 1);
    fail(col, cause);
  }

  [[noreturn]] void fail_as_ragged(std::int64_t width) const {
    width = std::max<std::int64_t>(width, 0);
    std::string cause =
        fmt::format("this row has {}, and row {} has {}", count_of(width, "value"), last_row_, cols_);
    if (rows_ == 0) cause = "the row has no value after the skipped columns";
    if (rows_ == 1) cause += fmt::format("; if that is a header, pass --skip-rows {}", last_row_);
    if (separator_ == ',' && std::max(width, cols_) == 2)
      cause += "; if ',' is the decimal mark, pass --decimal comma";
    fail(first_col_ + std::min(width, cols_), cause);
  }

  void append(const CellValue& cell) {
    has_thousands_ = has_thousands_ || cell.has_thousands;
    if (cell.is_complex && !is_complex_) widen_to_complex();
    if (numbers_.size() + (is_complex_ ? 2 : 1) > numbers_.capacity()) make_room_for_row();
    numbers_.push_back(cell.value.real());
    if (is_complex_) numbers_.push_back(cell.value.imag());
  }

  void widen_to_complex() {
    std::vector<double> pairs(2 * numbers_.size());
    for (std::size_t i = 0; i < numbers_.size(); ++i) pairs[2 * i] = numbers_[i];
    numbers_ = std::move(pairs);
    is_complex_ = true;
  }

  void finish_row() {
    ++rows_;
    last_row_ = lines_.number();
    if (std::string_view line = lines_.line(); first_col_ > 0) last_label_ = take_cell(line, separator_).text;
    empty_rows_ += std::exchange(empty_rows_since_last_, 0);
  }

  Lines lines_;
  std::int64_t first_col_;
  std::optional<std::int64_t> end_col_;
  char separator_;
  DecimalMark mark_;
  const ReadOptions& options_;

  std::vector<double> numbers_;  // by rows; in pairs once a complex one has been seen
  bool is_complex_ = false;
  std::int64_t rows_ = 0;
  std::int64_t cols_ = 0;
  std::int64_t last_row_ = 0;  // as the file counts
  std::string_view last_label_;
  std::int64_t empty_rows_ = 0;
  std::int64_t empty_rows_since_last_ = 0;
  bool has_thousands_ = false;
  std::optional<Lines> footer_;

  std::vector<Cell> cells_;  // these two only save allocations
  std::string with_points_;
};

}  // namespace

Reading read_delimited(std::string_view text, const ReadOptions& options) {
  Lines lines(text);
  refuse_other_octave_values(lines);
  const std::optional<char> declared = take_declared_separator(lines);
  while (lines.number() < options.skip_rows.value_or(0) && lines.next()) continue;
  const char separator = declared ? *declared : infer_separator(lines, options.decimal);

  Reading reading;
  note_comments(lines, reading.notes);
  const Margins margins = find_margins(lines, separator, options, reading.notes);
  const DecimalMark mark =
      options.decimal ? *options.decimal : infer_decimal_mark(margins.body, separator, margins.first_col);
  BodyReader(margins, separator, mark, options).read_into(reading);
  return reading;
}

void write_delimited(OutputFile& file, const Matrix& matrix, char separator) {
  std::string line;
  for (std::int64_t row = 0; row < matrix.rows && matrix.cols > 0; ++row) {
    line.clear();
    for (std::int64_t col = 0; col < matrix.cols; ++col) {
      const Scalar value = matrix.at(row, col);
      append_real(line, value.real());
      if (is_complex(matrix.type)) {
        // NumPy, MATLAB and Octave all read this form.
        if (!std::signbit(value.imag())) line += '+';
        append_real(line, value.imag());
        line += 'j';
      }
      line += col + 1 < matrix.cols ? separator : '\n';
    }
    file.write(line);
  }
}

}  // namespace hetero::cli
