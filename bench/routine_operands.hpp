// The matrices of a routine other than gemm, which all its contenders share, and the check of a result.
#pragma once

#include <functional>
#include <hetero/hetero.hpp>
#include <vector>

#include "operands.hpp"
#include "timing.hpp"

namespace bench {

// They are the product's own. A, made positive definite or well-conditioned where the routine needs that, is
// never changed. Whatever a routine overwrites starts as a copy of A or B.
class RoutineOperands {
 public:
  explicit RoutineOperands(const Operands& operands);

  const Product product;
  const double* const a;
  const double* const b;
  double* const result;
  std::vector<double> factors;  // of `solve`
  std::vector<std::int64_t> pivots;

  // Each call gets fresh copies, off the clock. The last result is checked.
  double time(const Timer& timer, const std::function<void()>& call);

  void restore();
  // Multiplies both sides of the routine's equation by one random vector. Throws std::runtime_error.
  void check() const;
};

// libhetero's calls for the routine.
void run_routine(hetero::Context& context, RoutineOperands& operands, const hetero::CallOptions& call);

}  // namespace bench
