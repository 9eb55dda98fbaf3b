// Numbers as programs and people write them. No locale is consulted.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "files/reading.hpp"

namespace hetero::cli {

// Each parser wants the whole text to be one number.

std::optional<std::int64_t> parse_count(std::string_view text);  // not negative

// C's and Fortran's forms: "+1.5", "1.0D+02", "0.4-101", "inf", "NaN". What overflows is no number.
std::optional<double> parse_real(std::string_view text);

struct CellValue {
  Scalar value;
  bool is_complex = false;
  bool has_thousands = false;
};

// Also "1,5", "1 234,5", "1,234.5", "TRUE", "1+2i", "1 + 2im", "(1+2j)" and "(1,2)".
std::optional<CellValue> parse_cell(std::string_view text, DecimalMark mark);

// With either decimal mark.
std::optional<CellValue> parse_any_cell(std::string_view text);
inline bool is_number(std::string_view text) { return parse_any_cell(text).has_value(); }

// Appends the shortest text that reads back to the same double. A whole number keeps its ".0", so that a
// row of results never looks like a row of column numbers.
void append_real(std::string& text, double value);

}  // namespace hetero::cli
