#include "files/delimited.hpp"

#include <fmt/core.h>

#include <cmath>
#include <utility>

#include "base/errors.hpp"
#include "base/words.hpp"
#include "files/dialect.hpp"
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

// Rows of one kind, for the note that names them.
struct Tally {
  std::int64_t count = 0;
  std::optional<Lines> first{};

  void add(const Lines& lines) {
    if (count++ == 0) first = lines;
  }

  void note(std::vector<std::string>& notes, std::string_view verb, std::string_view noun) const {
    if (!first) return;
    notes.push_back(fmt::format("{} {}, from row {} on: {}", verb, count_of(count, noun), first->number(),
                                excerpt(first->line())));
  }
};

// Shifts the decimal exponent, since a product with 1000 would be rounded twice.
void apply_scale(const std::string& exponent, std::vector<double>& numbers) {
  std::array<char, 400> digits{};  // the longest double without an exponent
  for (double& number : numbers) {
    char* const end = std::to_chars(digits.begin(), digits.end(), number, std::chars_format::fixed).ptr;
    number = std::strtod((std::string(digits.begin(), end) + exponent).c_str(), nullptr);
  }
}

class BodyReader {
 public:
  BodyReader(Lines lines, const Margins& margins, const ReadOptions& options)
      : lines_(lines),
        margins_(margins),
        mark_(options.decimal ? *options.decimal : infer_decimal_mark(margins)),
        options_(options) {}

  void read_into(Reading& reading) {
    while (lines_.number() < margins_.body.number() && lines_.next()) {
      if (has_comment_mark(lines_.line())) comments_.add(lines_);
    }
    while (lines_.next()) read_plain_row() ? finish_row() : read_any_row();
    if (rows_ == 0) throw InputError("it holds no numbers");
    add_notes(reading.notes);
    if (!margins_.scale.empty()) apply_scale(margins_.scale, numbers_);
    const auto owner = std::make_shared<std::vector<double>>(std::move(numbers_));
    reading.matrix = {
        is_complex_ ? Type::c128 : Type::f64, rows_, cols_, Layout::row_major, {owner, owner->data()}};
  }

 private:
  void add_notes(std::vector<std::string>& notes) const {
    comments_.note(notes, "skipped", "comment line");
    marked_rows_.note(notes, "took # or % for the start of a label in", "row");
    footer_.note(notes, "skipped the words of", "row");
    if (mark_ == DecimalMark::comma && !options_.decimal) notes.emplace_back("read ',' as the decimal mark");
    if (has_thousands_) notes.emplace_back("skipped thousands separators");
    if (!margins_.scale.empty()) notes.push_back(fmt::format("multiplied all values by 1{}", margins_.scale));
    if (empty_rows_ > 0) notes.push_back(fmt::format("skipped {}", count_of(empty_rows_, "empty row")));
    std::string_view line = last_line_;
    const std::string_view label = take_cell(line, margins_.separator).text;
    if (lower_case(label).starts_with("total") || lower_case(label) == "sum") {
      notes.push_back(fmt::format("read row {}, labelled {}, as data; delete it if it is not", last_row_,
                                  excerpt(label)));
    }
  }

  [[noreturn]] void fail(std::int64_t col, std::string_view cause) const {
    throw InputError(fmt::format("row {}, column {}: {}", lines_.number(), col + 1, cause));
  }

  void make_room_for_row() {
    const std::size_t count = cols_ * (is_complex_ ? 2 : 1);
    if (numbers_.size() + count <= numbers_.capacity()) return;
    // The rows so far tell how many more the rest of the text holds, so that one more allocation is enough.
    const std::size_t rows_to_come = lines_.rest().size() / (lines_.line().size() + 1);
    const auto least = static_cast<double>(numbers_.size() + count);
    const double expected = least + static_cast<double>(count) * static_cast<double>(rows_to_come);
    require_memory("its matrix", least * sizeof(double), options_.memory_bytes);
    const double most = options_.memory_bytes / sizeof(double);
    numbers_.reserve(static_cast<std::size_t>(std::min(std::max(expected * 1.1, least * 1.5), most)));
  }

  // The fast path, for a row of plain numbers as wide as the ones above. If it is anything else,
  // nothing is kept.
  bool read_plain_row() {
    if (rows_ == 0 || footer_.first || margins_.has_remarks) return false;
    std::string_view line = lines_.line();
    if (mark_ == DecimalMark::comma) {
      if (margins_.separator == ',' || contains(line, ".")) return false;
      with_points_.resize(line.size());
      std::replace_copy(line.begin(), line.end(), with_points_.begin(), ',', '.');
      line = with_points_;
    }
    if (std::ssize(line) < cols_ || (margins_.first_col > 0 && has_comment_mark(line))) return false;
    for (std::int64_t col = 0; col < margins_.first_col; ++col) {
      if (take_cell(line, margins_.separator).has_stray_quote()) return false;
    }
    make_room_for_row();
    const std::size_t size_before = numbers_.size();
    if (PlainCells(line, margins_.separator).append_to(numbers_, cols_, is_complex_)) return true;
    numbers_.resize(size_before);
    return false;
  }

  void read_any_row() {
    row_.read(lines_, margins_.separator);
    if (margins_.is_comment(lines_.line(), row_)) return comments_.add(lines_);
    if (row_.cells.empty()) {
      ++empty_rows_since_last_;
      return;
    }
    if (is_footer()) return footer_.add(lines_);
    if (footer_.first) {
      throw InputError(
          fmt::format("row {}, column 1: {} stands between rows of numbers; a file holds one matrix",
                      footer_.first->number(), excerpt(footer_.first->line())));
    }
    if (has_comment_mark(lines_.line())) marked_rows_.add(lines_);
    const bool ends_in_remarks = margins_.has_remarks && are_names(row_.part(margins_.end_col));
    const auto width =
        std::ssize(row_.part(margins_.first_col, ends_in_remarks ? margins_.end_col : INT64_MAX));
    if (rows_ == 0) cols_ = std::max<std::int64_t>(width, 1);
    for (std::int64_t col = 0; col < std::min(width, cols_); ++col) append(parse(margins_.first_col + col));
    if (width != cols_) fail_as_ragged(width);
    finish_row();
  }

  // Words, in fewer cells than a row of numbers has or after an empty row.
  [[nodiscard]] bool is_footer() const {
    const bool has_labels = margins_.first_col > 0;
    if (rows_ == 0 || !is_name(row_.at(0))) return false;
    if (empty_rows_since_last_ > 0) return has_labels ? are_names(row_.cells) : are_mostly_words(row_.cells);
    return !has_labels && std::ssize(row_.cells) != cols_ && are_names(row_.cells);
  }

  [[nodiscard]] CellValue parse(std::int64_t col) const {
    const std::string_view text = row_.cells[col].text;
    if (const auto cell = parse_cell(text, mark_)) return *cell;
    if (is_number(text)) {
      fail(col, fmt::format("{} does not fit the decimal {} of this file; --decimal sets the mark",
                            excerpt(text), mark_ == DecimalMark::point ? "point" : "comma"));
    }
    std::string cause = text.empty()             ? "the cell is empty; write 0 or nan there"
                        : is_missing_value(text) ? excerpt(text) + " is a missing value; write 0 or nan there"
                                                 : excerpt(text) + " is not a number";
    if (valid_utf8(text) != text) cause += "; save the file as UTF-8";
    const bool may_be_label = col == margins_.first_col && cols_ > 1;
    if (rows_ == 0) cause += header_hint(lines_.number());
    if (may_be_label || (rows_ == 0 && margins_.first_col > 0))
      cause += labels_hint(margins_.first_col + may_be_label);
    fail(col, cause);
  }

  [[noreturn]] void fail_as_ragged(std::int64_t width) const {
    std::string cause =
        fmt::format("this row has {}, and row {} has {}", count_of(width, "value"), last_row_, cols_);
    if (rows_ == 0)
      cause = "it has no value" + header_hint(lines_.number()) + labels_hint(margins_.first_col);
    if (rows_ == 1)
      cause += header_hint(last_row_) + (width == cols_ + 1 ? labels_hint(margins_.first_col + 1) : "");
    if (margins_.separator == ',' && std::max(width, cols_) == 2)
      cause += "; if ',' is the decimal mark, pass --decimal comma";
    fail(margins_.first_col + std::min(width, cols_), cause);
  }

  void append(const CellValue& cell) {
    has_thousands_ = has_thousands_ || cell.has_thousands;
    if (cell.is_complex && !std::exchange(is_complex_, true)) {
      std::vector<double> pairs(2 * numbers_.size());
      for (std::size_t i = 0; i < numbers_.size(); ++i) pairs[2 * i] = numbers_[i];
      numbers_ = std::move(pairs);
    }
    if (numbers_.size() + (is_complex_ ? 2 : 1) > numbers_.capacity()) make_room_for_row();
    numbers_.push_back(cell.value.real());
    if (is_complex_) numbers_.push_back(cell.value.imag());
  }

  void finish_row() {
    ++rows_;
    last_row_ = lines_.number();
    last_line_ = lines_.line();
    empty_rows_ += std::exchange(empty_rows_since_last_, 0);
  }

  Lines lines_;
  const Margins& margins_;
  DecimalMark mark_;
  const ReadOptions& options_;

  std::vector<double> numbers_;  // by rows; in pairs once a complex one has been seen
  bool is_complex_ = false;
  std::int64_t rows_ = 0;
  std::int64_t cols_ = 0;
  std::int64_t last_row_ = 0;  // as the file counts
  std::string_view last_line_;
  std::int64_t empty_rows_ = 0;
  std::int64_t empty_rows_since_last_ = 0;
  bool has_thousands_ = false;
  Tally comments_;
  Tally marked_rows_;
  Tally footer_;

  Row row_;  // these two only save allocations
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
  const Margins margins = find_margins(lines, separator, options, reading.notes);
  BodyReader(lines, margins, options).read_into(reading);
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
