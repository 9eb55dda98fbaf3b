// Checks a call's arguments before anything is touched, and turns them into a Problem or a Batch.
#pragma once

#include "core/batch.hpp"

namespace hetero::detail {

// Throws Error if the view cannot be a matrix.
Block block_of(const char* name, const AnyView& view, Type type);

// Throws Error, naming the argument at fault.
Problem make_problem(Types types, Scalar alpha, const AnyView& a, const AnyView& b, Scalar beta,
                     const AnyView& c);

Batch make_batch(Types types, Scalar alpha, const AnyBatch& a, const AnyBatch& b, Scalar beta,
                 const AnyBatch& c);

// The memory of `count` lines of `length` elements, `ld` apart. Throws Error if that cannot be a matrix.
Lines checked_lines(const char* name, const void* data, Index element_size, Index length, Index count,
                    Index ld);

void check_type(Type type);

// Whether they have a byte in common.
bool overlap(const Lines& first, const Lines& second);
bool overlap(const Stack& first, const Stack& second);

}  // namespace hetero::detail
