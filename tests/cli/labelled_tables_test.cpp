// Writes random labelled tables as pandas, R, Octave and spreadsheets do, and reads them back.
#include <fmt/core.h>

#include <random>

#include "base/words.hpp"
#include "support.hpp"

namespace hetero::cli {
namespace {

enum class Quoting { minimal, text, all, none };
enum class Corner { empty, left_out, named };

struct Style {
  char separator = ',';
  Quoting quoting = Quoting::minimal;
  Corner corner = Corner::empty;
  bool has_header = false;
  bool has_labels = false;
  bool has_decimal_comma = false;
  bool keeps_point_zero = false;
  std::string above{};  // whole lines
  std::string below{};
  std::string line_end = "\n";
};

struct Names {
  std::vector<std::string> texts;
  bool are_words;
};

struct Sample {
  std::string text;
  Table values;
  ReadOptions truth;
  bool is_undecidable;  // another table, as common, is written in the same way
};

class Writer {
 public:
  explicit Writer(unsigned seed) : random_(seed) {}

  Sample write() {
    const std::size_t rows = 2 + random_() % 4;
    const std::size_t cols = 1 + random_() % 4;
    style_ = pick<Style>({pandas(), r(), octave(), spreadsheet(cols)});
    const Names header = names();
    const Names labels = names();
    const bool is_whole = toss();
    Sample sample{style_.above, Table(rows), {}, false};
    if (style_.has_header) {
      std::vector<std::string> cells;
      if (style_.has_labels && style_.corner != Corner::left_out)
        cells.push_back(cell(style_.corner == Corner::named ? "Region" : "", true));
      for (std::size_t col = 0; col < cols; ++col) cells.push_back(cell(header.texts[col], true));
      sample.text += line(cells);
    }
    sample.truth = {std::ranges::count(sample.text, '\n'), style_.has_labels ? 1 : 0,
                    style_.has_decimal_comma ? DecimalMark::comma : DecimalMark::point, false, false};
    for (std::size_t row = 0; row < rows; ++row) {
      std::vector<std::string> cells;
      if (style_.has_labels) cells.push_back(cell(labels.texts[row], true));
      for (std::size_t col = 0; col < cols; ++col) {
        const double value = (static_cast<double>(random_() % 400) - 100) / (is_whole ? 1 : 4);
        sample.values[row].emplace_back(value);
        cells.push_back(cell(number(value), false));
      }
      sample.text += line(cells);
    }
    sample.text += style_.below;
    judge(sample, header, labels, cols);
    return sample;
  }

 private:
  bool toss() { return random_() % 2 == 0; }

  template <class T>
  T pick(const std::vector<T>& choices) {
    return choices[random_() % choices.size()];
  }

  Style pandas() {
    Style style{pick<char>({',', ',', '\t', ';', '|'}),
                pick<Quoting>({Quoting::minimal, Quoting::minimal, Quoting::text, Quoting::all}),
                pick<Corner>({Corner::empty, Corner::empty, Corner::named}), toss(), toss()};
    style.has_decimal_comma = style.separator == ';' && toss();
    style.keeps_point_zero = toss();
    return style;
  }

  Style r() {
    Style style{pick<char>({',', ';', ' ', '\t'}),
                pick<Quoting>({Quoting::text, Quoting::text, Quoting::none}), Corner::left_out, toss(),
                toss()};
    if (style.separator != ' ' && toss()) style.corner = Corner::empty;
    style.has_decimal_comma = style.separator == ';';
    return style;
  }

  Style octave() {
    if (toss()) return {pick<char>({',', '\t', ' '})};
    return {
        .separator = ' ', .above = "# Created by Octave 7.3.0\n# name: A\n# type: matrix\n", .below = "\n\n"};
  }

  Style spreadsheet(std::size_t cols) {
    Style style{pick<char>({',', ';', '\t'}), Quoting::minimal, pick<Corner>({Corner::empty, Corner::named}),
                toss(), toss()};
    style.has_decimal_comma = toss();
    style.line_end = "\r\n";
    const std::string empty_row = std::string(cols - (style.has_labels ? 0 : 1), style.separator) + "\r\n";
    style.above = pick<std::string>({"", "\uFEFF", "Results for 2024" + empty_row + empty_row});
    style.below = pick<std::string>({"", empty_row, empty_row + "Source: survey of 2023" + empty_row});
    return style;
  }

  Names names() {
    const Names names =
        pick<Names>({{{"alpha", "b", "Gamma ray", "d", "e"}, true},
                     {{"V1", "V2", "V3", "V4", "V5"}, true},
                     {{"Day 7", "Day 30", "Day 60", "Day 90", "Day 365"}, true},
                     {{"US", "NA", "EU", "None", "AS"}, true},
                     {{"low", "% high", "# missed", "mid", "top"}, true},
                     {{"a, b", "the \"c\"", "d;e", "two\nlines", "f|g"}, true},
                     {{"列1", "列2", "2024年1月", "Größe 4", "é5"}, true},
                     {{"2024-01-30", "2024-01-31", "2024-02-01", "2024-02-02", "2024-02-03"}, true},
                     {{"0", "1", "2", "3", "4"}, false},
                     {{"1", "2", "3", "4", "5"}, false},
                     {{"2019", "2020", "2021", "2022", "2023"}, false},
                     {{"10", "20", "50", "100", "200"}, false},
                     {{"1-5", "6-10", "11-20", "21-50", "51+"}, false}});
    // Without quotes, no reader could tell where such a name ends.
    const auto needs_quotes = [&](const std::string& text) { return is_unsafe(text); };
    const bool is_unwritable =
        style_.quoting == Quoting::none && std::ranges::any_of(names.texts, needs_quotes);
    return is_unwritable ? this->names() : names;
  }

  [[nodiscard]] bool is_unsafe(const std::string& text) const {
    return text.find_first_of({style_.separator, '"', '\n'}) != std::string::npos;
  }

  [[nodiscard]] std::string number(double value) const {
    std::string text = fmt::format("{}", value);
    if (style_.keeps_point_zero && !contains(text, ".")) text += ".0";
    if (style_.has_decimal_comma) std::ranges::replace(text, '.', ',');
    return text;
  }

  [[nodiscard]] std::string cell(const std::string& text, bool is_text) const {
    if (!is_unsafe(text) && style_.quoting != Quoting::all && !(is_text && style_.quoting == Quoting::text))
      return text;
    std::string quoted = "\"";
    for (const char c : text) quoted.append(c == '"' ? 2 : 1, c);
    return quoted + '"';
  }

  [[nodiscard]] std::string line(const std::vector<std::string>& cells) const {
    std::string text = cells.front();
    for (std::size_t col = 1; col < cells.size(); ++col) text += style_.separator + cells[col];
    return text + style_.line_end;
  }

  void judge(Sample& sample, const Names& header, const Names& labels, std::size_t cols) const {
    // One column with decimal commas is the same text as two columns of whole numbers.
    sample.is_undecidable = cols == 1 && !style_.has_labels && !style_.has_header &&
                            style_.has_decimal_comma && style_.separator != ',';
    if (style_.quoting == Quoting::text) return;
    const bool has_both = style_.has_header && style_.has_labels;
    const bool corner_is_named = has_both && style_.corner == Corner::named;
    const bool hides_header = style_.has_header && !header.are_words && !style_.has_labels;
    const bool hides_labels = style_.has_labels && !labels.are_words && (!has_both || corner_is_named);
    sample.is_undecidable |= hides_header || hides_labels;
  }

  std::mt19937 random_;
  Style style_;
};

// Takes those of the offered flags that someone who knows the table would. False if there is none.
bool follow_hints(const std::string& message, const ReadOptions& truth, ReadOptions& options) {
  const auto take = [&](auto member, const std::string& flag) {
    const std::size_t at = message.find(flag);
    const bool is_offered = at != std::string::npos && !is_digit(message[at + flag.size()]);
    if (!is_offered || options.*member) return false;
    options.*member = truth.*member;
    return true;
  };
  const bool rows = take(&ReadOptions::skip_rows, fmt::format("--skip-rows {}", *truth.skip_rows));
  const bool cols = take(&ReadOptions::skip_cols, fmt::format("--skip-cols {}", *truth.skip_cols));
  const bool mark = take(&ReadOptions::decimal,
                         truth.decimal == DecimalMark::comma ? "--decimal comma" : "--decimal point");
  const bool marks = take(&ReadOptions::has_comments, "--comments off");
  return rows || cols || mark || marks;
}

// How many hints it takes to get the values; -1 after a test failure.
int hints_needed(const Sample& sample) {
  ReadOptions options{.memory_bytes = 1e9};
  for (int hints = 0;; ++hints) {
    std::string message;
    try {
      if (values_in(sample.text, options) == sample.values) return hints;
      message = "misread";
    } catch (const InputError& error) {
      message = error.what();
    }
    if (follow_hints(message, sample.truth, options)) continue;
    ADD_FAILURE() << sample.text << "after " << hints << " hints: " << message;
    return -1;
  }
}

TEST(LabelledTables, AreReadExactlyOrRefusedWithAHintThatWorks) {
  int tables = 0;
  int read_at_once = 0;
  Writer writer(12);
  for (int failures = 0; tables < 4000 && failures < 10;) {
    const Sample sample = writer.write();
    if (sample.is_undecidable) continue;
    const int hints = hints_needed(sample);
    ++tables;
    read_at_once += hints == 0 ? 1 : 0;
    failures += hints < 0 ? 1 : 0;
  }
  EXPECT_GT(read_at_once, 0.9 * tables);
}

}  // namespace
}  // namespace hetero::cli
