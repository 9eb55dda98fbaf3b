// Looks for infinities and NaNs in a matrix before a routine overwrites it. LAPACKs differ in what these
// routines make of them, and the outcome must not depend on the route.
#pragma once

#include "call.hpp"

namespace hetero::blas {

// False for any other routine. The arguments must have been checked.
bool is_left_for_not_being_finite(const Call& call, int most_threads);

}  // namespace hetero::blas
