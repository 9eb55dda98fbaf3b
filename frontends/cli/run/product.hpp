// The multiply that the user asked for: alpha * a * b + beta * c.
#pragma once

#include <optional>

#include "base/matrix.hpp"

namespace hetero::cli {

// All matrices have one type, alpha and beta are exact in it, and transposition is already applied.
struct Product {
  Matrix a;
  Matrix b;
  std::optional<Matrix> c{};  // present exactly when beta is not 0
  Scalar alpha = 1;
  Scalar beta = 0;
  bool is_random = false;               // drawn by random_matrix, so that rounding errors are independent
  std::optional<std::int64_t> batch{};  // if set, each matrix is the first of so many, which lie end to end

  [[nodiscard]] std::int64_t count() const { return batch.value_or(1); }
};

}  // namespace hetero::cli
