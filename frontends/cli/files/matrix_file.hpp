// Matrix files of any format. An input's format is told from its contents, an output's from its name.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "files/bytes.hpp"
#include "files/reading.hpp"

namespace hetero::cli {

// A `name` that ends in .mtx or .mtx.gz rules out delimited text.
Reading read_matrix(const Bytes& bytes, ReadOptions options = {}, const std::string& name = "");

// Errors and notes start with the path.
Reading read_matrix_file(const std::string& path, ReadOptions options = {});

// Throws InputError if the path cannot be written, or promises a format that this program does not write.
void require_matrix_output(const std::string& path);

// `shape` is for .npy, in which a vector has one side only.
void write_matrix_file(const std::string& path, const Matrix& matrix, const std::vector<std::int64_t>& shape);

}  // namespace hetero::cli
