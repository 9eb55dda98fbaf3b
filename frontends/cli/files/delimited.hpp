// Delimited text: one row of the matrix on each line.
#pragma once

#include <string_view>

#include "base/output_file.hpp"
#include "files/lines.hpp"
#include "files/reading.hpp"

namespace hetero::cli {

// Rows and columns in its messages are the file's, counted from 1, as a spreadsheet shows them.
Reading read_delimited(std::string_view text, const ReadOptions& options);

// The remaining lines, which hold numbers between blanks and nothing else.
Matrix read_plain_block(const Lines& lines, const ReadOptions& options);

void write_delimited(OutputFile& file, const Matrix& matrix, char separator);

}  // namespace hetero::cli
