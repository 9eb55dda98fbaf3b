// A call of level 3 or of a factorisation: checks its arguments, and says what it reads, writes and costs.
#pragma once

#include <hetero/hetero.hpp>

#include "ops/dense/sequence.hpp"
#include "platform/float_flags.hpp"

namespace hetero::detail {

class Routine {
 public:
  // Throws Error, naming the argument at fault.
  explicit Routine(const RoutineCall& call);

  Block result;
  std::array<Block, 2> inputs;  // empty if they are not read
  Index inner_size = 0;         // the depth of a product, or the order of a triangle
  double flops = 0;

  // As BLAS and LAPACK name it, without the type's letter.
  [[nodiscard]] const char* name() const;
  // That of its triangle or its factors; 0 if it has none.
  [[nodiscard]] Index order() const { return call_.routine >= RoutineCall::trmm ? inner_size : 0; }

  // Returns LAPACK's info.
  Index run(Sequence& steps) const;
  // Afterwards, given what that raised. None are due from a routine that overwrites an operand.
  [[nodiscard]] FloatFlags flags_due(FloatFlags seen) const;

 private:
  void check_sizes();
  void check_pivots() const;
  void check_memory();
  [[nodiscard]] Block triangle_of(Block block) const;

  const RoutineCall& call_;
};

}  // namespace hetero::detail
