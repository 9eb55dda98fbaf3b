// The text format of Octave's save: lines such as "# type: matrix", above a block of numbers.
#pragma once

#include <string_view>

#include "files/reading.hpp"

namespace hetero::cli {

bool is_octave(std::string_view text);

Reading read_octave(std::string_view text, const ReadOptions& options);

}  // namespace hetero::cli
