// The loop over panels that the factorisations share. It halves the columns again and again, so that most of
// the work is in products that are wide and deep. A left-looking LU would also swap rows across the whole
// matrix for every panel, and in column-major memory each swapped entry costs a cache line.
#pragma once

#include "ops/dense/backend.hpp"

namespace hetero::detail {

class Factorisation {
 public:
  virtual ~Factorisation() = default;

 protected:
  Factorisation(Backend& backend, Panel kind, const Block& matrix)
      : backend_(backend), a_(matrix), kind_(kind) {}

  void factor(Range cols) {
    if (update_and_begin({}, cols)) finish(cols);
  }

  Backend& backend_;
  const Block a_;

 private:
  [[nodiscard]] Index panel_width(Index col) const { return backend_.panel_width(kind_, a_, col); }
  // These two come before the factored `left` columns are taken out of the `right` ones, and after those too
  // have been factored.
  virtual void before_update(Range /*left*/, Range /*right*/) {}
  virtual void after_factoring(Range /*left*/, Range /*right*/) {}
  // What takes the `left` columns out of `cols`.
  [[nodiscard]] virtual Product update(Range left, Range cols) const = 0;
  // False to stop. So are the two below.
  virtual bool factor_panel(Range cols, const Product& beside) = 0;

  // Factors these columns, whose first panel is done.
  bool finish(Range cols) {
    const Index width = panel_width(cols.begin);
    if (cols.size() <= width) return true;
    const Index middle = cols.begin + ceil_div(cols.size(), 2 * width) * width;
    const Range left{cols.begin, middle};
    const Range right{middle, cols.end};
    if (!finish(left)) return false;
    before_update(left, right);
    if (!update_and_begin(left, right) || !finish(right)) return false;
    after_factoring(left, right);
    return true;
  }

  // Look-ahead: the first panel is updated first, and is factored while the rest is updated.
  bool update_and_begin(Range left, Range right) {
    const Range first = right.clipped_to({right.begin, right.begin + panel_width(right.begin)});
    const Index ahead = backend_.looks_ahead() ? first.end : right.end;
    backend_.multiply(update(left, {right.begin, ahead}));
    return factor_panel(first, update(left, {ahead, right.end}));
  }

  const Panel kind_;
};

}  // namespace hetero::detail
