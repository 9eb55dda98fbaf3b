// Runs a device's kernels outside any call: to prove them right, and to time them.
#pragma once

#include "ops/gemm/kernels.hpp"

namespace hetero::detail {

// A small ragged product. Throws WrongResult if any bit differs.
void quick_self_test(const Connection& connection, GemmKernels& kernels);

// That, and then ever deeper and wider ones, up to the size of real launches or until they take too long.
void full_self_test(const Connection& connection, GemmKernels& kernels);

// GFLOP/s of the multiply kernel alone on a product of this size. Throws WrongResult likewise.
double time_multiply(const Connection& connection, GemmKernels& kernels, const Extent& size);

// GFLOP/s on a launch that fills a large device, and takes a few milliseconds on any.
double time_briefly(const Connection& connection, GemmKernels& kernels);

}  // namespace hetero::detail
