// Runs a device's kernels outside any call: to prove them right, and to time them.
#pragma once

#include "gemm/kernels.hpp"

namespace hetero::detail {

// A small ragged product whose exact result is known. Throws if any element differs.
void self_test(const Connection& connection, GemmKernels& kernels);

// GFLOP/s of the multiply kernel alone on a size x size product. Throws if sampled elements are wrong.
double time_multiply(const Connection& connection, GemmKernels& kernels, Index size);

}  // namespace hetero::detail
