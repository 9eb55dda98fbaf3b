// Looks for infinities and NaNs in a matrix before a routine overwrites it. LAPACKs differ in what these
// routines make of them, and the outcome must not depend on the route.
#pragma once

#include "call.hpp"
#include "core/lines.hpp"
#include "core/triangle.hpp"

namespace hetero::blas {

// The lines count as columns.
bool is_finite(const detail::Lines& square, Type type, detail::Triangle triangle, int most_threads);

// False for any other routine. The arguments must have been checked.
bool is_left_for_not_being_finite(const Call& call, int most_threads);

}  // namespace hetero::blas
