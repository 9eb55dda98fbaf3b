// Finds where the numbers of a text file are: below titles and a header, and between columns of labels.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "files/lines.hpp"
#include "files/reading.hpp"

namespace hetero::cli {

struct Margins {
  Lines body;                           // next() gives the first row of numbers
  std::int64_t first_col = 0;           // columns before this one hold labels, or nothing
  std::optional<std::int64_t> end_col;  // set if the columns from this one on hold words
};

// Adds a note for all that it skips. Throws InputError where a row or column could be names or numbers.
Margins find_margins(Lines lines, char separator, const ReadOptions& options,
                     std::vector<std::string>& notes);

}  // namespace hetero::cli
