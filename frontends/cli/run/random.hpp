// Random matrices that depend on the seed alone, not on the machine or the number of threads.
#pragma once

#include <cstdint>

#include "base/matrix.hpp"

namespace hetero::cli {

// The index-th number of a stream, uniform in [-1, 1).
double random_number(std::uint64_t stream, std::uint64_t index);

// Column-major, with real and imaginary parts uniform in [-1, 1].
Matrix random_matrix(Type type, std::int64_t rows, std::int64_t cols, std::uint64_t stream);

}  // namespace hetero::cli
