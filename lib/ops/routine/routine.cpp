#include "ops/routine/routine.hpp"

#include <cmath>

#include "ops/dense/cholesky.hpp"
#include "ops/dense/ldl.hpp"
#include "ops/dense/lu.hpp"
#include "ops/dense/qr.hpp"
#include "ops/dense/reduction.hpp"
#include "ops/dense/triangular.hpp"

namespace hetero::detail::routines {
namespace {

using Equations = std::vector<Equation>;
using Matrix = const Block&;
using All = const Matrices&;
using Reflectors = Equation::Reflectors;
using enum Routine::Use;
using enum Routine::Finds;

// Of a product of this square matrix and so many columns.
double product_flops(Matrix a, Index cols) {
  return flops_per_point(a.type) * double(a.rows) * double(a.rows) * double(cols);
}

Block as_hermitian(Block lower) {
  lower.hermitian = true;
  return lower;
}

Equation lu_holds(Matrix given, Matrix factors) {
  return {{lower_factor(factors), upper_factor(factors)}, {Direction::forwards, given}, given.cols};
}

Equation lu_solve_holds(Matrix factors, Matrix x, Matrix given) {
  return {{lower_factor(factors), upper_factor(factors), x}, {Direction::forwards, given}, x.cols};
}

}  // namespace

Routine triangular(TriangleProblem::Way way, Scalar alpha, Matrix t, Matrix b) {
  const bool solves = way == TriangleProblem::solves;
  return {.name = solves ? "trsm" : "trmm",
          .matrices = {t, b},
          .uses = {read, updated_by_columns},
          .result = 1,
          .flops = product_flops(t, b.cols) / 2,
          .algorithm =
              [=](Backend& backend, All m) {
                backend.scale(alpha, m[1]);
                apply_triangle(backend, {way, m[0], m[1]});
              },
          .equations = [=](All given, All found) -> Equations {
            if (solves) return {{{given[0], found[1]}, {alpha, given[1]}, given[1].cols}};
            return {{{found[1]}, {alpha, given[0], given[1]}, given[1].cols}};
          }};
}

Routine lu(Matrix a, Pivots pivots) {
  return {.name = "getrf",
          .matrices = {a},
          .uses = {updated},
          .pivots = pivots,
          .finds = lu_pivots,
          .finishes_despite_bad_pivot = true,
          .flops = lu_flops(a),
          .launches_per_column = 1.2,
          .algorithm = [](Backend& backend, All m) { detail::lu(backend, m[0]); },
          .equations = [](All given, All found) -> Equations { return {lu_holds(given[0], found[0])}; }};
}

Routine lu_solve(bool transposed, Matrix factors, Pivots pivots, Matrix b) {
  return {
      .name = "getrs",
      .matrices = {factors, b},
      .uses = {read, updated_by_columns},
      .result = 1,
      .pivots = pivots,
      .flops = product_flops(factors, b.cols),
      .algorithm = [=](Backend& backend,
                       All m) { (transposed ? lu_solve_transposed : detail::lu_solve)(backend, m[0], m[1]); },
      .equations = [=](All given, All found) -> Equations {
        const Block& a = given[0];
        const Block& x = found[1];
        if (!transposed) return {lu_solve_holds(a, x, given[1])};
        return {{{upper_factor(a).transposed(), lower_factor(a).transposed(), Direction::forwards, x},
                 {given[1]},
                 x.cols}};
      }};
}

Routine solve(Matrix a, Pivots pivots, Matrix b) {
  return {.name = "gesv",
          .matrices = {a, b},
          .uses = {updated, updated},
          .result = b.empty() ? 0U : 1U,
          .pivots = pivots,
          .finds = lu_pivots,
          .flops = lu_flops(a) + product_flops(a, b.cols),
          .launches_per_column = 1.2,
          .algorithm = [](Backend& backend, All m) { detail::solve(backend, m[0], m[1]); },
          .equations = [](All given, All found) -> Equations {
            if (found[1].empty()) return {lu_holds(given[0], found[0])};
            return {lu_holds(given[0], found[0]), lu_solve_holds(found[0], found[1], given[1])};
          }};
}

Routine invert(Matrix a, Pivots pivots) {
  return {.name = "getri",
          .matrices = {a},
          .uses = {updated},
          .pivots = pivots,
          .finds = lu_pivots,
          .flops = product_flops(a, a.cols),
          .launches_per_column = 1.2,
          .algorithm = [](Backend& backend, All m) { detail::invert(backend, m[0]); },
          // The factors are gone, and their entries had grown about as the root of the order.
          .equations = [](All given, All found) -> Equations {
            return {{{found[0], given[0]}, {}, given[0].cols, std::sqrt(double(given[0].cols))}};
          }};
}

Routine invert_factors(Matrix factors, Pivots pivots) {
  return {.name = "getri",
          .matrices = {factors},
          .uses = {updated},
          .pivots = pivots,
          .divides_by_diagonal = true,
          .flops = product_flops(factors, factors.cols) * 2 / 3,
          .algorithm = [](Backend& backend, All m) { detail::invert_factors(backend, m[0]); },
          .equations = [](All given, All found) -> Equations {
            return {{{found[0], Direction::backwards, lower_factor(given[0]), upper_factor(given[0])},
                     {},
                     given[0].cols}};
          }};
}

Routine cholesky(Matrix lower) {
  return {.name = "potrf",
          .matrices = {lower},
          .uses = {updated},
          .flops = lu_flops(lower) / 2,
          .algorithm = [](Backend& backend, All m) { detail::cholesky(backend, m[0]); },
          .equations = [](All given, All found) -> Equations {
            return {{{found[0], found[0].adjoint()}, {as_hermitian(given[0])}, given[0].cols}};
          }};
}

Routine cholesky_solve(Matrix l, Matrix b) {
  return {.name = "potrs",
          .matrices = {l, b},
          .uses = {read, updated_by_columns},
          .result = 1,
          .flops = product_flops(l, b.cols),
          .algorithm = [](Backend& backend, All m) { detail::cholesky_solve(backend, m[0], m[1]); },
          .equations = [](All given, All found) -> Equations {
            return {{{given[0], given[0].adjoint(), found[1]}, {given[1]}, given[1].cols}};
          }};
}

Routine cholesky_invert(Matrix l) {
  return {.name = "potri",
          .matrices = {l},
          .uses = {updated},
          .divides_by_diagonal = true,
          .flops = lu_flops(l),
          .algorithm = [](Backend& backend, All m) { detail::cholesky_invert(backend, m[0]); },
          .equations = [](All given, All found) -> Equations {
            const Index n = given[0].cols;
            return {{{given[0], given[0].adjoint(), as_hermitian(found[0])}, {}, n, std::sqrt(double(n))}};
          }};
}

Routine ldl(Matrix triangle, bool hermitian, Pivots pivots) {
  return {.name = hermitian && is_complex(triangle.type) ? "hetrf" : "sytrf",
          .matrices = {triangle},
          .uses = {updated},
          .pivots = pivots,
          .finds = ldl_pivots,
          .finishes_despite_bad_pivot = true,
          .flops = lu_flops(triangle) / 2,
          .launches_per_column = 3,
          .algorithm = [=](Backend& backend, All m) { detail::ldl(backend, m[0], hermitian); },
          .equations = [=](All given, All found) -> Equations {
            const Equation::Factor a =
                hermitian ? Equation::Factor(as_hermitian(given[0])) : Equation::Symmetric{given[0]};
            return {{{Equation::LdlFactors{found[0], hermitian}}, {a}, given[0].cols}};
          }};
}

Routine qr(Matrix a, Matrix tau) {
  return {.name = "geqrf",
          .matrices = {a, tau},
          .uses = {updated, written},
          .flops = reflection_flops(a, tau.rows),
          .launches_per_column = 1.5,
          .algorithm = [](Backend& backend, All m) { detail::qr(backend, m[0], m[1], {}); },
          .equations = [](All given, All found) -> Equations {
            return {{{Reflectors{found[0], found[1]}, upper_factor(found[0])}, {given[0]}, given[0].cols}};
          }};
}

Routine form_q(Matrix factors, Matrix tau) {
  return {.name = is_complex(factors.type) ? "ungqr" : "orgqr",
          .matrices = {factors, tau},
          .uses = {updated, read},
          .flops = reflection_flops(factors, tau.rows),
          .algorithm = [](Backend& backend, All m) { detail::form_q(backend, m[0], m[1]); },
          .equations = [](All given, All found) -> Equations {
            return {{{found[0]}, {Reflectors{given[0], given[1]}}, given[0].cols}};
          }};
}

Routine apply_q(bool adjoint, Matrix factors, Matrix tau, Matrix c) {
  return {
      .name = is_complex(c.type) ? "unmqr" : "ormqr",
      .matrices = {factors.only({Triangle::lower}), c, tau},
      .uses = {read, updated_by_columns, read},
      .result = 1,
      .flops = flops_per_point(c.type) * double(tau.rows) * double(c.cols) * double(2 * c.rows - tau.rows),
      .algorithm = [=](Backend& backend, All m) { detail::apply_q(backend, adjoint, m[0], m[2], m[1]); },
      .equations = [=](All given, All found) -> Equations {
        return {{{found[1]}, {Reflectors{given[0], given[2], adjoint}, given[1]}, given[1].cols}};
      }};
}

Routine explicit_qr(Matrix a, Matrix q, Matrix r) {
  return {.name = "qr",
          .matrices = {a, q, r},
          .uses = {read, written, written},
          .flops = reflection_flops(a, r.rows) + (q.empty() ? 0 : reflection_flops(q, r.rows)),
          .launches_per_column = 1.5,
          .algorithm = [](Backend& backend, All m) { detail::explicit_qr(backend, m[0], m[1], m[2]); },
          .equations = [](All /*given*/, All found) -> Equations {
            const auto& [given, left, right] = found;
            const Equation::ByNorm by_norm;
            if (left.empty())
              return {{{right.adjoint(), by_norm, right}, {given.adjoint(), given}, given.cols}};
            return {{{by_norm, left.columns({0, right.rows}), right}, {given}, given.cols},
                    {{left.adjoint(), by_norm, left}, {}, left.cols}};
          }};
}

Routine triangularise(Matrix a, double factor, Matrix r, Matrix b) {
  return {.name = "geqrf-r",
          .matrices = {a, b, r},
          .uses = {read, updated, written},
          .flops = reflection_flops(a, a.cols) +
                   2 * flops_per_point(a.type) * double(a.rows) * double(a.cols) * double(b.cols),
          .launches_per_column = 1.5,
          .algorithm =
              [=](Backend& backend, All m) {
                const Block factors = backend.temporary(shape(a.type, a.rows, a.cols));
                copy_scaled(backend, m[0], factor, factors);
                detail::qr(backend, factors, backend.temporary(shape(a.type, a.cols, 1)), m[1]);
                backend.copy(factors.band({0, a.cols}), m[2], Direction::forwards);
              },
          .equations = [=](All given, All found) -> Equations {
            const Equation::ByNorm by_norm;
            const Block& sides = found[1];
            // Each R is scaled back first, or the squares would overflow.
            const Scalar back = 1 / factor;
            Equations all{{{back, r.adjoint(), by_norm, back, r}, {a.adjoint(), a}, a.cols}};
            if (sides.empty()) return all;
            all.push_back({{back, r.adjoint(), by_norm, sides}, {a.adjoint(), given[1]}, sides.cols});
            all.push_back({{sides.adjoint(), by_norm, sides}, {given[1].adjoint(), given[1]}, sides.cols});
            return all;
          }};
}

Routine qr_of_copy(Matrix a, double factor, Matrix factors, Matrix tau) {
  return {.name = "geqrf-copy",
          .matrices = {a, factors, tau},
          .uses = {read, written, written},
          .flops = reflection_flops(a, tau.rows),
          .launches_per_column = 1.5,
          .algorithm =
              [=](Backend& backend, All m) {
                copy_scaled(backend, m[0], factor, m[1]);
                detail::qr(backend, m[1], m[2], {});
              },
          .equations = [=](All /*given*/, All /*found*/) -> Equations {
            return {{{Reflectors{factors, tau}, upper_factor(factors)}, {Scalar(factor), a}, a.cols}};
          }};
}

Routine reduce(Matrix a, double factor, Matrix factors, Matrix tau) {
  const bool is_symmetric = bool(factors.triangle);
  const double flops = reflection_flops(factors, factors.cols) * (is_symmetric ? 1 : 2);
  return {.name = is_symmetric ? "sytrd" : "gebrd",
          .matrices = {a, factors, tau},
          .uses = {read, written, written},
          .flops = flops,
          .streamed_bytes =
              flops / flops_per_point(a.type) * double(element_bytes(a.type)) / (is_symmetric ? 4 : 2),
          .launches_per_column = is_symmetric ? 3.0 : 4.0,
          .algorithm =
              [=](Backend& backend, All m) {
                copy_scaled(backend, m[0], factor, m[1]);
                detail::reduce(backend, m[1], m[2]);
              },
          .equations = [=](All /*given*/, All /*found*/) -> Equations {
            const Index n = a.cols;
            const Equation::Condensed condensed{factors};
            const Block of_rows = (is_symmetric ? factors : factors.adjoint()).part({1, n}, {0, n - 1});
            Reflectors right{of_rows, tau.part({0, n - 1}, {tau.cols - 1, tau.cols}), true, 1};
            if (!is_symmetric)
              return {{{Reflectors{factors, tau.columns({0, 1})}, condensed, right}, {Scalar(factor), a}, n}};
            Reflectors left = right;
            left.adjoint = false;
            Equation equation{{left, condensed, right}, {Scalar(factor), as_hermitian(a)}, n};
            if (a.triangle != factors.triangle)
              equation.right = {Equation::Reversal{}, Scalar(factor), as_hermitian(a), Equation::Reversal{}};
            return {equation};
          }};
}

}  // namespace hetero::detail::routines
