// Finds the block of numbers in a text file: below titles and headers, and to the right of labels.
#pragma once

#include "files/dialect.hpp"

namespace hetero::cli {

struct Margins {
  Lines body;                  // at the last title or header, if there is one
  std::int64_t first_col = 0;  // columns before this one hold labels, or nothing
  std::int64_t end_col = 0;
  bool has_remarks = false;  // words, from end_col on
  bool has_labels = false;
  std::vector<Cell> names{};  // of the columns from first_col on, if a header gives them
  std::string scale{};        // "e+03" under MATLAB's line "1.0e+03 *"
};

// The ends of messages. Rows and columns count from 1.
std::string header_hint(std::int64_t row);
std::string labels_hint(std::int64_t col);

// Adds a note for all that it skips. Throws InputError where a row or column could be names or numbers.
Margins find_margins(Lines lines, const Dialect& dialect, const ReadOptions& options,
                     std::vector<std::string>& notes);

}  // namespace hetero::cli
