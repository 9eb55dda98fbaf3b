// Solves with one diagonal block of a triangle, or multiplies by it, on the CPU. Multiplying by an inverted
// block would be quicker beside a GPU, but is not backward stable.
#pragma once

#include "ops/dense/sequence.hpp"

namespace hetero::detail {

// Whether the diagonal lies outside the triangle, and so counts as ones.
inline bool is_unit(const Block& triangle) { return triangle.triangle.diagonal != 0; }

// B = inverse(T) * B, or B = T * B.
class Substitution final : public ColumnTask {
 public:
  enum Way { solves, multiplies };

  Substitution(const Sequence& steps, Way way, Block t, const Block& b);

 private:
  void prepare(int thread) override;
  void run(Range cols, int thread) override;
  // T's stored values, where this thread's cache can hold them. One copy for all would keep the others
  // waiting, and each would fetch it all the same.
  [[nodiscard]] Block compact(int thread) const { return t_.like_it_in(steps_.diagonal_scratch(thread)); }

  const Sequence& steps_;
  const Way way_;
  const Block t_;
};

}  // namespace hetero::detail
