// Infers how a text file writes its cells: the separator and the decimal mark.
#pragma once

#include <optional>

#include "files/lines.hpp"
#include "files/reading.hpp"

namespace hetero::cli {

// The separator under which most cells of the coming lines are numbers.
char infer_separator(Lines lines, std::optional<DecimalMark> decimal);

// The mark that the first telling cell of the coming rows has. Throws InputError if, as with "1,234", the
// cells can be read both ways and none tells.
DecimalMark infer_decimal_mark(Lines lines, char separator, std::int64_t first_col);

}  // namespace hetero::cli
