// check=on for a job: the function does each index again, and its results are the ones that count.
#pragma once

#include "ops/job/parameter.hpp"

namespace hetero::detail {

// Whether a kernel's and a function's values of this argument agree. Whole numbers must be equal, and
// floating-point ones close; a struct's fields are unknown, so each word may be either.
bool agree(const Parameter& parameter, const std::byte* kernels, const std::byte* functions, Index bytes);

}  // namespace hetero::detail
