// NumPy's .npy format, versions 1 to 3.
#pragma once

#include <cstdint>
#include <vector>

#include "base/output_file.hpp"
#include "files/bytes.hpp"
#include "files/reading.hpp"

namespace hetero::cli {

bool is_npy(std::string_view content);

// Elements of f32, f64, c64 or c128 are not copied: the matrix shares `bytes`.
Reading read_npy(const Bytes& bytes, const ReadOptions& options);

// `shape` is the matrix's own, or has a side of 1 left out. The format has no bf16, so that becomes f32.
void write_npy(OutputFile& file, const Matrix& matrix, const std::vector<std::int64_t>& shape);

}  // namespace hetero::cli
