// Runs a device's kernels outside any call: to prove them right, and to time them.
#pragma once

#include "ops/gemm/multiplier.hpp"

namespace hetero::detail {

// An emulation's smallest self-tests take nearly this much device memory.
inline constexpr Index memory_for_emulation = Index{4} << 20;

// A small ragged product. Throws WrongResult if any bit differs.
void quick_self_test(const Connection& connection, Multiplier& kernels);

// That, and then ever deeper and wider ones, up to the size of real launches or until they take too long.
void full_self_test(const Connection& connection, Multiplier& kernels);

// GFLOP/s of the multiply kernel alone on a product of this size. Throws WrongResult likewise.
double time_multiply(const Connection& connection, Multiplier& kernels, const Extent& size);

// GFLOP/s on a launch that fills a large device, and takes a few milliseconds on any.
double time_briefly(const Connection& connection, Multiplier& kernels);

// GFLOP/s of one launch of such a product, with its share of the packing. The launch fills a large device.
double time_with_packing(const Connection& connection, Multiplier& kernels, const Extent& product);

// With less than this, that launch may have to be smaller.
inline constexpr Index memory_for_timing = Index{1} << 30;

}  // namespace hetero::detail
