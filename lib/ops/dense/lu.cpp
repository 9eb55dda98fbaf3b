#include "ops/dense/lu.hpp"

#include "ops/dense/factorisation.hpp"
#include "ops/dense/triangular.hpp"

namespace hetero::detail {
namespace {

class Lu final : public Factorisation {
 public:
  Lu(Backend& backend, const Block& matrix) : Factorisation(backend, Panel::lu, matrix) {}

  void run() {
    const Range square{0, std::min(a_.rows, a_.cols)};
    factor(square);
    before_update(square, {square.end, a_.cols});
  }

 private:
  // Finds these rows of U.
  void before_update(Range left, Range right) override {
    backend_.swap_rows(a_.columns(right), left, Direction::forwards);
    solve_triangular(backend_, lower_factor(a_.part(left, left)), a_.part(left, right));
  }

  void after_factoring(Range left, Range right) override {
    backend_.swap_rows(a_.columns(left), right, Direction::forwards);
  }

  [[nodiscard]] Product update(Range left, Range cols) const override {
    const Range below{left.end, a_.rows};
    return {-1, a_.part(below, left), a_.part(left, cols), 1, a_.part(below, cols)};
  }

  bool factor_panel(Range cols, const Product& beside) override {
    backend_.factor_lu_panel(a_, cols, beside);
    return true;
  }
};

// The factors of a matrix's conjugate are its factors' conjugates, so the stored values will do. So too for
// the inverse.
Block as_stored(const Block& matrix) { return matrix.conjugated ? matrix.conjugate() : matrix; }

// Solves X * A = I, as LAPACK does, so that it is the left residual that is small.
void invert_through(Backend& backend, const Block& factors, const Block& x) {
  backend.set_identity(x, 0);
  lu_solve_transposed(backend, as_stored(factors), x.transposed().only({Triangle::lower}));
  backend.copy(x, as_stored(factors), Direction::forwards);
}

}  // namespace

Block lower_factor(const Block& factors) {
  return factors.columns({0, std::min(factors.rows, factors.cols)}).only({Triangle::lower, 1});
}

Block upper_factor(const Block& factors) {
  return factors.part({0, std::min(factors.rows, factors.cols)}, {0, factors.cols}).only({Triangle::upper});
}

Index first_zero_pivot(const Block& factors) {
  return with_type(factors.type, [&]<class T>(T zero) {
    for (Index i = 0; i < std::min(factors.rows, factors.cols); ++i) {
      if (*reinterpret_cast<const T*>(factors.at(i, i)) == zero) return i + 1;
    }
    return Index{0};
  });
}

void lu(Backend& backend, const Block& matrix) { Lu(backend, as_stored(matrix)).run(); }

void lu_solve(Backend& backend, const Block& factors, const Block& b) {
  backend.swap_rows(b, {0, factors.rows}, Direction::forwards);
  solve_triangular(backend, lower_factor(factors), b);
  solve_triangular(backend, upper_factor(factors), b);
}

// B may be a lower triangle at first.
void lu_solve_transposed(Backend& backend, const Block& factors, const Block& b) {
  solve_triangular(backend, upper_factor(factors).transposed(), b);
  solve_triangular(backend, lower_factor(factors).transposed(), b.only({}));
  backend.swap_rows(b.only({}), {0, factors.rows}, Direction::backwards);
}

void solve(Backend& backend, const Block& matrix, const Block& b) {
  lu(backend, matrix);
  if (!backend.stop_if_pivot_was_bad()) lu_solve(backend, matrix, b);
}

void invert(Backend& backend, const Block& matrix) {
  const Block x = backend.temporary(matrix);
  lu(backend, matrix);
  if (!backend.stop_if_pivot_was_bad()) invert_through(backend, matrix, x);
}

void invert_factors(Backend& backend, const Block& factors) {
  invert_through(backend, factors, backend.temporary(factors));
}

}  // namespace hetero::detail
