// Infers how a text file writes its cells: the separator and the decimal mark.
#pragma once

#include "files/margins.hpp"

namespace hetero::cli {

// Both throw InputError if, as with "1,234", the cells can be read in two ways and none tells.
char infer_separator(Lines lines, std::optional<DecimalMark> decimal);
DecimalMark infer_decimal_mark(const Margins& margins);

}  // namespace hetero::cli
