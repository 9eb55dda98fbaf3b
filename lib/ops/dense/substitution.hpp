// Solves with one diagonal block of a triangle, or multiplies by it, on all the CPU's threads.
#pragma once

#include "ops/dense/sequence.hpp"

namespace hetero::detail {

class Substitution final : public ColumnTask {
 public:
  Substitution(const Sequence& steps, const TriangleProblem& problem)
      : ColumnTask(problem.b, problem.flops(), part_width(steps, problem.b.cols), problem.flops(),
                   steps.threads()),
        steps_(steps),
        problem_(problem) {}

 private:
  // As wide as a thread's strips, if there are enough columns to go round.
  static Index part_width(const Sequence& steps, Index cols) {
    const Index lanes = steps.strips().lanes;
    return std::clamp(round_down(cols / (8 * steps.threads()), lanes), lanes, steps.substituter(0).width());
  }

  void prepare(int thread) override { steps_.substituter(thread).load(problem_.t); }
  void run(Range cols, int thread) override { steps_.substituter(thread).apply(problem_.columns(cols)); }

  const Sequence& steps_;
  const TriangleProblem problem_;
};

}  // namespace hetero::detail
