#include "ops/dense/cholesky.hpp"

#include "ops/dense/cholesky_block.hpp"
#include "ops/dense/substitution.hpp"
#include "ops/dense/triangular.hpp"
#include "ops/triangle/blocking.hpp"

namespace hetero::detail {

Index cholesky(Sequence& steps, const Block& triangle) {
  // The factor of a matrix's conjugate is its factor's conjugate, so the stored values will do either way.
  Block a =
      steps.keep((triangle.triangle.side == Triangle::lower ? triangle : triangle.transposed()).only({}));
  a.conjugated = false;
  const Index n = a.rows;
  const Block lower = a.only({Triangle::lower});
  const auto subtract = [&](Range cols, Range finished, Task* task) {
    const Range rows{cols.begin, n};
    steps.multiply(-1, a.part(rows, finished), a.part(cols, finished).adjoint(), 1, lower.part(rows, cols),
                   task);
  };

  const Blocking blocking{n, steps.block_size(),
                          steps.devices_hold(a) ? Blocking::left_looking : Blocking::recursive};
  for (Index j = 0; j < blocking.count(); ++j) {
    const Range cols = blocking.block(j);
    CholeskyBlock diagonal(steps, lower.part(cols, cols));
    steps.run(diagonal);
    if (diagonal.info() != 0) return cols.begin + diagonal.info();

    // X * adjoint(L) = A is conjugate(L) * transpose(X) = transpose(A).
    Substitution panel(steps, {TriangleProblem::solves, diagonal.result.conjugate(),
                               a.part({cols.end, n}, cols).transposed()});
    // Look-ahead: while the CPU solves for this panel, the devices take the earlier ones out of the next.
    const auto [next, finished] = blocking.before(j + 1);
    const Range earlier{finished.begin, steps.has_devices() ? cols.begin : finished.begin};
    subtract(next, earlier, &panel);
    subtract(next, {earlier.end, finished.end}, nullptr);
  }
  return 0;
}

void cholesky_solve(Sequence& steps, const Block& factor, const Block& b) {
  const Block l = steps.keep(factor.triangle.side == Triangle::lower ? factor : factor.adjoint());
  solve_triangular(steps, l, b);
  solve_triangular(steps, l.adjoint(), b);
}

}  // namespace hetero::detail
