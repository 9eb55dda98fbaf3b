#include "ops/dense/cholesky.hpp"

#include "ops/dense/factorisation.hpp"
#include "ops/dense/triangular.hpp"

namespace hetero::detail {
namespace {

class Cholesky final : public Factorisation {
 public:
  Cholesky(Backend& backend, const Block& lower) : Factorisation(backend, Panel::cholesky, lower) {}

  void run() { factor({0, a_.cols}); }

 private:
  [[nodiscard]] Product update(Range left, Range cols) const override {
    const Range rows{cols.begin, a_.rows};
    const Block l = a_.only({});
    return {-1, l.part(rows, left), l.part(cols, left).adjoint(), 1, a_.part(rows, cols)};
  }

  bool factor_panel(Range cols, const Product& beside) override {
    backend_.factor_cholesky_panel(a_, cols, beside);
    return !backend_.stop_if_pivot_was_bad();
  }
};

}  // namespace

void cholesky(Backend& backend, const Block& lower) { Cholesky(backend, lower).run(); }

void cholesky_solve(Backend& backend, const Block& l, const Block& b) {
  solve_triangular(backend, l, b);
  solve_triangular(backend, l.adjoint(), b);
}

// The inverse is adjoint(X) * X, where X is L's inverse.
void cholesky_invert(Backend& backend, const Block& l) {
  const Block x = backend.temporary(l);
  backend.set_identity(x, 0);
  solve_triangular(backend, l, x.only({Triangle::lower}));
  // Band by band, which passes over most of X's zeros. The last band reaches every entry, so it goes first.
  const Index band = std::max<Index>(512, ceil_div(l.rows, 8));
  for (Index end = l.rows; end > 0; end -= band) {
    const Block rows = x.part({std::max<Index>(0, end - band), end}, {0, end});
    backend.multiply({1, rows.adjoint(), rows, end == l.rows ? 0 : 1, l.part({0, end}, {0, end})});
  }
}

}  // namespace hetero::detail
