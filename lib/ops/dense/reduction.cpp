#include "ops/dense/reduction.hpp"

namespace hetero::detail {

void copy_scaled(Backend& backend, const Block& a, double factor, const Block& to) {
  const bool turns = to.triangle && to.triangle != a.triangle;
  if (a.triangle && !to.triangle) backend.set_zero(to);
  backend.copy(a, to.triangle ? to : to.only(a.triangle), turns ? Direction::backwards : Direction::forwards);
  backend.scale(factor, to);
}

void reduce(Backend& backend, const Block& matrix, const Block& tau) {
  const Index most = backend.panel_width(Panel::reduction, matrix, 0);
  const Block left = backend.temporary(shape(matrix.type, matrix.rows, 2 * most));
  const Block right = backend.temporary(shape(matrix.type, matrix.cols, 2 * most));
  for (Index col = 0; col < tau.rows; col += most) {
    const Index end = std::min(tau.rows, col + most);
    const Range slots{0, 2 * (end - col)};
    backend.reduce_panel({matrix.trailing(col), tau.band({col, end}), left.part({col, matrix.rows}, slots),
                          right.part({col, matrix.cols}, slots)});
    // Not to be judged by norm: each line holds reflectors beside their products, which are of another scale.
    backend.multiply({-1, left.part({end, matrix.rows}, slots),
                      right.part({end, matrix.cols}, slots).adjoint(), 1, matrix.trailing(end)});
  }
}

}  // namespace hetero::detail
