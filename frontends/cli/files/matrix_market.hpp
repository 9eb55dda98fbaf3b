// The Matrix Market exchange format. Sparse files are read into a dense matrix.
#pragma once

#include <string_view>

#include "base/output_file.hpp"
#include "files/reading.hpp"

namespace hetero::cli {

bool is_matrix_market(std::string_view text);

Reading read_matrix_market(std::string_view text, const ReadOptions& options);

// As a general array.
void write_matrix_market(OutputFile& file, const Matrix& matrix);

}  // namespace hetero::cli
