#include "ops/dense/ldl.hpp"

namespace hetero::detail {

// A pivot may come from anywhere in the trailing matrix, so all of that is updated after each panel.
void ldl(Backend& backend, const Block& triangle, bool hermitian) {
  const Index n = triangle.rows;
  const bool reversed = triangle.triangle.side == Triangle::upper;
  const Direction direction = reversed ? Direction::backwards : Direction::forwards;
  const bool in_place = !reversed && triangle.is_col_major();
  const Block a = in_place ? triangle : backend.temporary(shape(triangle.type, n, n)).only({Triangle::lower});
  const Index width = std::min(n, backend.panel_width(Panel::ldl, a, 0) - 1);
  const Block both = backend.temporary(shape(a.type, 2 * n, width + 1));
  const Block candidates = backend.temporary(shape(a.type, n, 2));

  if (!in_place) backend.copy(triangle, a, direction);
  for (Index col = 0; col < n; col += width) {
    const LdlPanel panel{a.trailing(col),
                         std::min(width, n - col),
                         both.band({col, n}),
                         both.band({n + col, 2 * n}),
                         candidates.band({col, n}),
                         hermitian,
                         reversed};
    // A 2 x 2 pivot may fill the last of these, and may have left nothing for the first.
    for (const Index edge : {Index{0}, width}) backend.set_zero(both.columns({edge, edge + 1}));
    backend.factor_ldl_panel(panel);
    const Range below{width, n - col};
    backend.multiply({-1, panel.v.band(below), panel.w.band(below).transposed(), 1, a.trailing(col + width)});
  }
  if (!in_place) backend.copy(a, triangle, direction);
}

}  // namespace hetero::detail
