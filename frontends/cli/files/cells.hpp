// The rows and cells of delimited text, before any of them is taken for a number.
#pragma once

#include <string_view>
#include <vector>

namespace hetero::cli {

// As a separator, this stands for any run of spaces and tabs.
inline constexpr char blank_separator = ' ';

struct Cell {
  std::string_view text;  // without quotes and surrounding spaces
  bool is_quoted = false;
};

// Takes one cell, and the separator after it, from the front of the line.
Cell take_cell(std::string_view& line, char separator);

// Replaces `cells`. Empty cells at the end of the line are left out, so an empty row has none.
void split_cells(std::string_view line, char separator, std::vector<Cell>& cells);

// Starts with # or %, and is not a spreadsheet's error value such as #DIV/0!.
bool is_comment(std::string_view line);

// Whether the writer probably meant a number: it is one, a mistyped one, or a mark for a missing one.
// Such a cell is never skipped as a name without other evidence.
bool is_meant_as_number(std::string_view text);

bool is_missing_value(std::string_view text);

// What may head a row or a column: anything not meant as a number, and dates and times.
bool is_name(std::string_view text);

}  // namespace hetero::cli
