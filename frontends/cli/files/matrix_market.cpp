#include "files/matrix_market.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <initializer_list>

#include "base/errors.hpp"
#include "base/words.hpp"
#include "files/lines.hpp"
#include "files/numbers.hpp"

namespace hetero::cli {
namespace {

enum class Symmetry { general, symmetric, skew_symmetric, hermitian };

class MatrixMarketReader {
 public:
  MatrixMarketReader(std::string_view text, const ReadOptions& options) : lines_(text), options_(options) {}

  Reading read() {
    read_banner();
    read_size();
    if (is_coordinate_) {
      read_coordinates();
    } else {
      read_array();
    }
    if (next_data_line())
      fail(fmt::format("one entry more than the {} that line {} calls for", entries_, size_line_));
    return std::move(reading_);
  }

 private:
  [[noreturn]] void fail(std::string_view cause) const {
    throw InputError(fmt::format("line {}: {}", lines_.number(), cause));
  }

  bool next_data_line() {
    while (lines_.next()) {
      words_ = trimmed(lines_.line());
      if (!words_.empty() && words_.front() != '%') return true;
    }
    return false;
  }

  std::string_view take_word(std::string_view what) {
    if (words_.empty()) fail(fmt::format("{} is missing", what));
    std::size_t length = 0;
    while (length < words_.size() && words_[length] != ' ' && words_[length] != '\t') ++length;
    const std::string_view word = words_.substr(0, length);
    words_ = trimmed(words_.substr(length));
    return word;
  }

  void expect_line_end() const {
    if (!words_.empty() && words_.front() != '%')
      fail(fmt::format("{} is one field too many", excerpt(words_)));
  }

  // The position of the next word among the choices.
  std::size_t take_choice(std::string_view what, std::initializer_list<std::string_view> choices) {
    const std::string word = lower_case(take_word(what));
    const auto found = std::find(choices.begin(), choices.end(), word);
    if (found == choices.end()) {
      fail(fmt::format("{} is {}, and must be one of: {}", what, excerpt(word), fmt::join(choices, ", ")));
    }
    return found - choices.begin();
  }

  std::int64_t take_count(std::string_view what) {
    const std::string_view word = take_word(what);
    const auto count = parse_count(word);
    if (!count) fail(fmt::format("{} is {}, not a whole number from 0 up", what, excerpt(word)));
    return *count;
  }

  std::int64_t take_index(std::string_view what, std::int64_t last) {
    const std::int64_t index = take_count(what);
    if (index < 1 || index > last) fail(fmt::format("{} is {}, outside 1 to {}", what, index, last));
    return index - 1;
  }

  double take_real(std::string_view what) {
    const std::string_view word = take_word(what);
    const auto value = parse_real(word);
    if (!value) fail(fmt::format("{} is not a number", excerpt(word)));
    return *value;
  }

  Scalar take_value() {
    if (is_pattern_) return 1;
    return {take_real("the value"), is_complex(type_) ? take_real("the imaginary part") : 0};
  }

  void read_banner() {
    while (words_.empty() && lines_.next()) words_ = trimmed(lines_.line());
    take_choice("the first word", {"%%matrixmarket", "%matrixmarket"});
    take_choice("the object", {"matrix"});
    is_coordinate_ = take_choice("the format", {"coordinate", "array"}) == 0;
    const std::size_t field = take_choice(
        "the field", {"pattern", "complex", "real", "double", "float", "integer", "unsigned-integer"});
    is_pattern_ = field == 0;
    type_ = field == 1 ? Type::c128 : Type::f64;
    symmetry_ = static_cast<Symmetry>(
        take_choice("the symmetry", {"general", "symmetric", "skew-symmetric", "hermitian"}));
    if (is_pattern_ && !is_coordinate_) fail("an array cannot be a pattern");
  }

  void read_size() {
    if (!next_data_line()) fail("the file ends before the line that gives the size");
    size_line_ = lines_.number();
    const std::int64_t rows = take_count("the number of rows");
    const std::int64_t cols = take_count("the number of columns");
    if (is_coordinate_) entries_ = take_count("the number of entries");
    expect_line_end();
    if (symmetry_ != Symmetry::general && rows != cols) {
      fail(fmt::format("a matrix with symmetry must be square, not {} x {}", rows, cols));
    }
    require_memory(fmt::format("line {}: a dense {} x {} matrix", size_line_, rows, cols),
                   matrix_bytes(type_, rows, cols), options_.memory_bytes);
    reading_.matrix = Matrix::zeros(type_, rows, cols);
  }

  void next_entry(std::int64_t entries_read) {
    if (next_data_line()) return;
    fail(fmt::format("the file ends after {} of the {} entries that line {} calls for", entries_read,
                     entries_, size_line_));
  }

  // What the symmetry puts on the other side of the diagonal.
  [[nodiscard]] Scalar mirrored(Scalar value) const {
    if (symmetry_ == Symmetry::skew_symmetric) return -value;
    return symmetry_ == Symmetry::hermitian ? std::conj(value) : value;
  }

  void store(std::int64_t row, std::int64_t col, Scalar value) {
    if (symmetry_ == Symmetry::skew_symmetric && row == col && value != 0.0)
      fail("a skew-symmetric diagonal must be 0");
    reading_.matrix.set(row, col, value);
  }

  void mirror(std::int64_t row, std::int64_t col) {
    if (symmetry_ != Symmetry::general && row != col)
      reading_.matrix.set(col, row, mirrored(reading_.matrix.at(row, col)));
  }

  // By columns; with symmetry, only the lower triangle.
  void read_array() {
    const Matrix& matrix = reading_.matrix;
    const std::int64_t below_diagonal = symmetry_ == Symmetry::skew_symmetric ? 1 : 0;
    const bool is_full = symmetry_ == Symmetry::general;
    entries_ = is_full ? matrix.size() : (matrix.size() + matrix.rows) / 2 - below_diagonal * matrix.rows;
    for (std::int64_t col = 0, entry = 0; entry < entries_; ++col) {
      for (std::int64_t row = is_full ? 0 : col + below_diagonal; row < matrix.rows; ++row) {
        next_entry(entry++);
        store(row, col, take_value());
        mirror(row, col);
        expect_line_end();
      }
    }
  }

  void read_coordinates() {
    const Matrix& matrix = reading_.matrix;
    std::vector<bool> is_given(matrix.size());
    std::vector<std::pair<std::int64_t, std::int64_t>> places;
    for (std::int64_t entry = 0; entry < entries_; ++entry) {
      next_entry(entry);
      const std::int64_t row = take_index("the row index", matrix.rows);
      const std::int64_t col = take_index("the column index", matrix.cols);
      const bool is_repeat = is_given[matrix.index(row, col)];
      store(row, col, is_repeat ? matrix.at(row, col) + take_value() : take_value());
      expect_line_end();
      is_given[matrix.index(row, col)] = true;
      if (!is_repeat) places.emplace_back(row, col);
    }
    if (const std::int64_t repeats = entries_ - std::ssize(places); repeats > 0)
      reading_.notes.push_back(fmt::format("summed {}", count_of(repeats, "duplicate")));
    if (symmetry_ == Symmetry::general) return;
    // A file may hold either of two mirrored entries, or both.
    for (const auto& [row, col] : places) {
      const Scalar value = mirrored(matrix.at(row, col));
      const Scalar other = matrix.at(col, row);
      if (row != col && is_given[matrix.index(col, row)] && value != other &&
          !(std::isnan(std::norm(value)) && std::isnan(std::norm(other)))) {
        throw InputError(
            fmt::format("the entries ({0}, {1}) and ({1}, {0}) contradict the symmetry in its banner; "
                        "correct one, or write general there",
                        row + 1, col + 1));
      }
      mirror(row, col);
    }
  }

  Lines lines_;
  const ReadOptions& options_;
  std::string_view words_;  // what is left of the line
  bool is_coordinate_ = false;
  bool is_pattern_ = false;
  Type type_ = Type::f64;
  Symmetry symmetry_ = Symmetry::general;
  std::int64_t size_line_ = 0;
  std::int64_t entries_ = 0;
  Reading reading_;
};

}  // namespace

bool is_matrix_market(std::string_view text) {
  const std::string start = lower_case(trimmed(text).substr(0, 16));
  return start.starts_with("%%matrixmarket") || start.starts_with("%matrixmarket");
}

Reading read_matrix_market(std::string_view text, const ReadOptions& options) {
  return MatrixMarketReader(text, options).read();
}

void write_matrix_market(OutputFile& file, const Matrix& matrix) {
  file.write(fmt::format("%%MatrixMarket matrix array {} general\n{} {}\n",
                         is_complex(matrix.type) ? "complex" : "real", matrix.rows, matrix.cols));
  std::string line;
  for (std::int64_t entry = 0; entry < matrix.size(); ++entry) {
    const Scalar value = matrix.at(entry % matrix.rows, entry / matrix.rows);
    line.clear();
    append_real(line, value.real());
    if (is_complex(matrix.type)) append_real(line += ' ', value.imag());
    file.write(line += '\n');
  }
}

}  // namespace hetero::cli
