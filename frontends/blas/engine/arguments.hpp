// Checks a call's arguments as reference BLAS does.
#pragma once

#include <string>

#include "call.hpp"

namespace hetero::blas {

// Such as "dgemm".
std::string routine_name(const Call& call);

// The position of the first bad argument, counted from 1 in the caller's interface; 0 if there is none.
int first_bad_argument(const Call& call);

// Whether the result shares memory with A or B, a triangle counting as its whole square. That is against
// BLAS's rules, but some programs get away with it. The arguments must have been checked.
bool result_overlaps_operand(const Call& call);

// Calls the program's xerbla, or prints its message if there is none.
void report_bad_argument(const Call& call, int position);

}  // namespace hetero::blas
