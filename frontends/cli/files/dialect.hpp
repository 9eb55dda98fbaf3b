// Infers how a text file writes its cells: the separator, comments and the decimal mark.
#pragma once

#include "files/cells.hpp"

namespace hetero::cli {

struct Dialect {
  char separator;
  bool has_comments;  // else # and % start labels

  [[nodiscard]] bool is_comment(std::string_view line) const {
    return has_comments && has_comment_mark(line);
  }
};

// Both throw InputError if, as with "1,234", the cells can be read in two ways and none tells.
// The first moves `lines` past Excel's line "sep=;".
Dialect infer_dialect(Lines& lines, const ReadOptions& options);
DecimalMark infer_decimal_mark(Lines lines, const Dialect& dialect, std::int64_t first_col);

}  // namespace hetero::cli
