// Finds the block of numbers in a text file: below titles and headers, and to the right of labels.
#pragma once

#include "files/cells.hpp"
#include "files/reading.hpp"

namespace hetero::cli {

struct Margins {
  Lines body;  // what follows the last title or header
  char separator;
  std::int64_t first_col = 0;  // columns before this one hold labels, or nothing
  std::int64_t end_col = 0;
  bool has_remarks = false;  // words, from end_col on
  bool has_numbered_labels = false;
  std::string scale{};  // "e+03" under MATLAB's line "1.0e+03 *"

  // Has the mark of a comment, and is not a row whose label starts with that mark.
  [[nodiscard]] bool is_comment(std::string_view line, const Row& row) const;
};

// The ends of messages. Rows and columns count from 1.
std::string header_hint(std::int64_t row);
std::string labels_hint(std::int64_t col);

// Adds a note for all that it skips. Throws InputError where a row or column could be names or numbers.
Margins find_margins(Lines lines, char separator, const ReadOptions& options,
                     std::vector<std::string>& notes);

}  // namespace hetero::cli
