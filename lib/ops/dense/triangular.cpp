#include "ops/dense/triangular.hpp"

#include "ops/dense/substitution.hpp"

namespace hetero::detail {
namespace {

template <class Diagonal>
void in_blocks(Sequence& steps, TriangleProblem problem, Index size, const Diagonal& diagonal) {
  if (problem.order() > 2 * size) problem.b = steps.keep(problem.b);
  problem.in_blocks(size, diagonal, [&](Scalar alpha, const Block& a, const Block& x, const Block& y) {
    steps.multiply(alpha, a, x, 1, y);
  });
}

// The CPU substitutes in small diagonal blocks, and only the products between them are split.
void substitute_on_cpu(Sequence& steps, const TriangleProblem& problem) {
  // Few right-hand sides fill few of a strip's lanes, so products should do more of the work.
  const Index size = problem.b.cols <= 16 ? std::min<Index>(64, steps.block_size()) : steps.block_size();
  in_blocks(steps, problem, size,
            [&](const TriangleProblem& block) { steps.run(Substitution(steps, block)); });
}

// The order of the diagonal blocks whose columns are split among the workers; 0 if there should be none.
Index split_order(const Sequence& steps, const TriangleProblem& problem) {
  // Each thread packs all of such a block for its own columns, so it needs some, and a block that is cached.
  const Index enough_cols = steps.must_split() ? problem.order() : std::max<Index>(256, 32 * steps.threads());
  constexpr Index most_for_cpu = 1024;
  // A larger one would save a device little, and take much of its memory.
  constexpr Index most_for_devices = 8192;
  if (problem.b.cols < enough_cols || problem.order() <= steps.block_size()) return 0;

  // Only products are emulated, and most of those between the CPU's blocks are shallow.
  if (steps.devices_emulate(most_for_cpu)) return 0;

  Index most = std::clamp(problem.b.cols, most_for_cpu, most_for_devices);
  // Only the products between blocks pass over a triangular B's zeros.
  most = std::min(most, problem.b.triangle ? ceil_div(problem.order(), 2) : problem.order());
  const auto evened = [&] {
    return round_up(ceil_div(problem.order(), ceil_div(problem.order(), most)), steps.block_size());
  };
  for (; most > steps.block_size(); most /= 2) {
    if (steps.has_devices() ? steps.devices_hold_triangle(evened()) : most <= most_for_cpu) return evened();
  }
  return 0;
}

void substitute(Sequence& steps, const TriangleProblem& problem) {
  const Index order = split_order(steps, problem);
  if (order == 0) return substitute_on_cpu(steps, problem);
  in_blocks(steps, problem, order, [&](const TriangleProblem& block) {
    if (!steps.split_by_columns(block)) substitute_on_cpu(steps, block);
  });
}

}  // namespace

void solve_triangular(Sequence& steps, const Block& t, const Block& b) {
  substitute(steps, {TriangleProblem::solves, t, b});
}

void multiply_triangular(Sequence& steps, const Block& t, const Block& b) {
  substitute(steps, {TriangleProblem::multiplies, t, b});
}

}  // namespace hetero::detail
