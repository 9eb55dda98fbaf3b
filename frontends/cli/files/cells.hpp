// The rows and cells of delimited text, before any of them is taken for a number.
#pragma once

#include <algorithm>
#include <functional>
#include <span>
#include <string_view>
#include <vector>

#include "files/lines.hpp"
#include "files/numbers.hpp"

namespace hetero::cli {

// As a separator, this stands for any run of spaces and tabs.
inline constexpr char blank_separator = ' ';

struct Cell {
  std::string_view text;  // without quotes and surrounding spaces
  bool is_quoted = false;

  [[nodiscard]] bool has_stray_quote() const { return !is_quoted && text.starts_with('"'); }
};

using Cells = std::span<const Cell>;

struct Row {
  std::vector<Cell> cells;  // up to the last that is not empty, so an empty row has none
  std::int64_t fields = 0;  // with the empty ones at the end

  void split(std::string_view line, char separator);

  // Splits the current line, and moves on to the last line of a quoted cell that holds line breaks.
  void read(Lines& lines, char separator);

  // The cells of the columns from `first` up to `end`, as far as the row reaches.
  [[nodiscard]] Cells part(std::int64_t first, std::int64_t end = INT64_MAX) const;
  [[nodiscard]] std::string_view at(std::int64_t col) const {
    return col >= 0 && col < std::ssize(cells) ? cells[col].text : "";
  }
};

// Takes one cell, and the separator after it, from the front of the line.
Cell take_cell(std::string_view& line, char separator);

// Starts with # or %, and is not a spreadsheet's error value such as #DIV/0!.
bool has_comment_mark(std::string_view line);

bool is_missing_value(std::string_view text);

// Words, dates, times and empty cells: neither a number, nor a mistyped or missing one.
bool is_name(std::string_view text);

bool any_is(Cells cells, auto predicate) { return std::ranges::any_of(cells, predicate, &Cell::text); }
bool all_are(Cells cells, auto predicate) { return !cells.empty() && !any_is(cells, std::not_fn(predicate)); }

inline bool has_number(Cells cells) { return any_is(cells, is_number); }
inline bool has_word(Cells cells) {
  return any_is(cells, [](auto text) { return !text.empty() && is_name(text); });
}
inline bool are_mostly_words(Cells cells) {
  return 2 * std::ranges::count_if(cells, is_name, &Cell::text) > std::ssize(cells);
}
inline bool are_names(Cells cells) { return cells.empty() || all_are(cells, is_name); }

}  // namespace hetero::cli
