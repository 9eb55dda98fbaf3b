// What one element of a product should be, and how far rounding can move it. The bound is stated in
// docs/internals/checks.md.
#pragma once

#include <cstdint>
#include <hetero/options.hpp>

#include "run/product.hpp"

namespace hetero::cli {

struct Expectation {
  Scalar value;
  double bound = 0;
};

// Costs O(k).
Expectation expect_element(const Product& product, Precision precision, std::int64_t row, std::int64_t col);

}  // namespace hetero::cli
