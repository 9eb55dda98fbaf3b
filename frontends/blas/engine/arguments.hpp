// Checks a call's arguments as reference BLAS and LAPACK do.
#pragma once

#include <string>

#include "call.hpp"

namespace hetero::blas {

struct Size {
  std::int64_t rows = 0;
  std::int64_t cols = 0;
};

// Of op(A) and op(B), where the routine has them beside its result.
Size size_of_a(const Call& call);
Size size_of_b(const Call& call);

std::int64_t element_bytes(const Call& call);

double read_real(const Call& call, const void* real);

// Into LAPACK's pivots or its info.
void write_integer(const Call& call, void* array, std::int64_t index, std::int64_t value);

// For a call that is over. It may then have ended early, and its time says nothing.
bool has_an_info(const Call& call);

// Such as "dgemm".
std::string routine_name(const Call& call);

// The position of the first bad argument, counted from 1 in the caller's interface; 0 if there is none.
int first_bad_argument(const Call& call);

// Whether the result shares memory with A or B, a triangle counting as its whole square. That is against
// BLAS's rules, but some programs get away with it. The arguments must have been checked.
bool result_overlaps_operand(const Call& call);

// Sets LAPACK's info, and calls the program's xerbla, or prints its message if there is none.
void report_bad_argument(const Call& call, int position);

}  // namespace hetero::blas
