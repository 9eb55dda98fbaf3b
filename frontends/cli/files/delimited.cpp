#include "files/delimited.hpp"

#include <fmt/core.h>

#include <cmath>
#include <utility>

#include "base/errors.hpp"
#include "base/words.hpp"
#include "files/margins.hpp"
#include "files/plain_cells.hpp"
#include "files/totals.hpp"

namespace hetero::cli {
namespace {

// Rows of one kind, for the note that names them.
struct Tally {
  std::int64_t count = 0;
  std::optional<Lines> first{};

  void add(const Lines& lines) {
    if (count++ == 0) first = lines;
  }

  void note(std::vector<std::string>& notes, std::string_view noun) const {
    if (!first) return;
    notes.push_back(fmt::format("skipped {}, from row {} on: {}", count_of(count, noun), first->number(),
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
  BodyReader(const Lines& lines, const Dialect& dialect, const Margins& margins, DecimalMark mark,
             const ReadOptions& options)
      : lines_(lines), dialect_(dialect), margins_(margins), mark_(mark), options_(options) {}

  void read_into(Reading& reading) {
    while (lines_.number() < margins_.body.number() && lines_.next()) {
      if (dialect_.is_comment(lines_.line())) comments_.add(lines_);
    }
    while (lines_.next()) read_plain_row() ? finish_row() : read_any_row();
    if (rows_ == 0) throw InputError("it holds no numbers");
    add_notes(reading.notes);
    if (!margins_.scale.empty()) apply_scale(margins_.scale, numbers_);
    const auto owner = std::make_shared<std::vector<double>>(std::move(numbers_));
    reading.matrix = {
        is_complex_ ? Type::c128 : Type::f64, rows_, cols_, Layout::row_major, {owner, owner->data()}};
    remove_totals(reading, labels_,
                  Cells(margins_.names).first(std::ssize(margins_.names) == cols_ ? cols_ : 0),
                  options_.skips_totals);
  }

 private:
  void add_notes(std::vector<std::string>& notes) const {
    comments_.note(notes, "comment line");
    footer_.note(notes, "footer line");
    if (mark_ == DecimalMark::comma && !options_.decimal) notes.emplace_back("read ',' as the decimal mark");
    if (has_thousands_) notes.emplace_back("skipped thousands separators");
    if (!margins_.scale.empty()) notes.push_back(fmt::format("multiplied all values by 1{}", margins_.scale));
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
    if (rows_ == 0 || footer_.first || empty_row_ || margins_.has_remarks) return false;
    std::string_view line = lines_.line();
    if (mark_ == DecimalMark::comma) {
      if (dialect_.separator == ',' || contains(line, ".")) return false;
      with_points_.resize(line.size());
      std::replace_copy(line.begin(), line.end(), with_points_.begin(), ',', '.');
      line = with_points_;
    }
    if (std::ssize(line) < cols_ || dialect_.is_comment(line)) return false;
    for (std::int64_t col = 0; col < margins_.first_col; ++col) {
      if (take_cell(line, dialect_.separator).has_stray_quote()) return false;
    }
    make_room_for_row();
    const std::size_t size_before = numbers_.size();
    if (PlainCells(line, dialect_.separator).append_to(numbers_, cols_, is_complex_)) return true;
    numbers_.resize(size_before);
    return false;
  }

  void read_any_row() {
    row_.read(lines_, dialect_.separator);
    if (dialect_.is_comment(lines_.line())) return skip_comment();
    if (row_.cells.empty()) {
      // pandas writes a row of NaN as separators alone, or in one column as "".
      const bool may_be_data = rows_ > 0 || (!margins_.names.empty() && !margins_.has_labels);
      if (!empty_row_ && may_be_data && (row_.fields > 1 || contains(lines_.line(), "\"")))
        empty_row_ = lines_.number();
      return;
    }
    if (is_footer()) return footer_.add(lines_);
    if (footer_.first) {
      throw InputError(
          fmt::format("row {}, column 1: {} stands between rows of numbers; a file holds one matrix",
                      footer_.first->number(), excerpt(footer_.first->line())));
    }
    if (empty_row_)
      throw InputError(
          fmt::format("row {}: its cells are empty; write 0 or nan there, or delete the row", *empty_row_));
    const bool ends_in_remarks = margins_.has_remarks && are_names(row_.part(margins_.end_col));
    const auto width =
        std::ssize(row_.part(margins_.first_col, ends_in_remarks ? margins_.end_col : INT64_MAX));
    if (rows_ == 0) cols_ = std::max({width, std::ssize(margins_.names), std::int64_t{1}});
    const std::int64_t fields = width == 0 ? 0 : row_.fields - margins_.first_col;
    for (std::int64_t col = 0; col < std::min(fields, cols_); ++col) append(parse(margins_.first_col + col));
    if (width != cols_) fail_as_ragged(width);
    finish_row();
  }

  void skip_comment() {
    const Cells values = row_.part(margins_.first_col, margins_.end_col);
    const bool has_label =
        margins_.has_labels && row_.at(0).size() > (dialect_.separator == blank_separator ? 1 : 0);
    if (!options_.has_comments && has_label && row_.fields >= margins_.end_col && has_number(values) &&
        !has_word(values))
      fail(0, fmt::format("{} could start a comment or be a label; pass --comments on for a comment, or "
                          "--comments off for a label",
                          excerpt(row_.at(0))));
    comments_.add(lines_);
  }

  // Words, in fewer cells than a row of numbers has or after an empty row.
  [[nodiscard]] bool is_footer() const {
    const bool has_labels = margins_.first_col > 0;
    if (rows_ == 0 || !is_name(row_.at(0))) return false;
    if (lines_.number() > last_row_ + 1)
      return has_labels ? are_names(row_.cells) : are_mostly_words(row_.cells);
    return !has_labels && std::ssize(row_.cells) != cols_ && are_names(row_.cells);
  }

  [[nodiscard]] CellValue parse(std::int64_t col) const {
    const std::string_view text = row_.at(col);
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
    if (dialect_.separator == ',' && std::max(width, cols_) == 2)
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
    if (!margins_.has_labels) return;
    // Of several labels, the last that is not empty says whether the row is a total.
    Cell& label = labels_.emplace_back();
    std::string_view line = lines_.line();
    for (std::int64_t col = 0; col < margins_.first_col; ++col) {
      if (const Cell cell = take_cell(line, dialect_.separator); !cell.text.empty()) label = cell;
    }
  }

  Lines lines_;
  Dialect dialect_;
  const Margins& margins_;
  DecimalMark mark_;
  const ReadOptions& options_;

  std::vector<double> numbers_;  // by rows; in pairs once a complex one has been seen
  bool is_complex_ = false;
  std::int64_t rows_ = 0;
  std::int64_t cols_ = 0;
  std::int64_t last_row_ = 0;              // as the file counts
  std::optional<std::int64_t> empty_row_;  // the first that has only separators
  std::vector<Cell> labels_;
  bool has_thousands_ = false;
  Tally comments_;
  Tally footer_;

  Row row_;  // these two only save allocations
  std::string with_points_;
};

}  // namespace

Reading read_delimited(std::string_view text, const ReadOptions& options) {
  Lines lines(text);
  const Dialect dialect = infer_dialect(lines, options);
  Reading reading;
  const Margins margins = find_margins(lines, dialect, options, reading.notes);
  const DecimalMark mark =
      options.decimal ? *options.decimal : infer_decimal_mark(margins.body, dialect, margins.first_col);
  BodyReader(lines, dialect, margins, mark, options).read_into(reading);
  return reading;
}

Matrix read_plain_block(const Lines& lines, const ReadOptions& options) {
  Reading reading;
  BodyReader(lines, {blank_separator, true}, {lines}, DecimalMark::point, options).read_into(reading);
  return reading.matrix;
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
