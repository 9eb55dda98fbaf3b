#include "ops/routine/routine.hpp"

#include <cmath>

#include "ops/dense/cholesky.hpp"
#include "ops/dense/lu.hpp"
#include "ops/dense/triangular.hpp"

namespace hetero::detail::routines {
namespace {

using Equations = std::vector<Equation>;
using Matrix = const Block&;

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
          .a = t,
          .b = b,
          .flops = product_flops(t, b.cols) / 2,
          .algorithm =
              [=](Backend& backend, Matrix triangle, Matrix sides) {
                backend.scale(alpha, sides);
                apply_triangle(backend, {way, triangle, sides});
              },
          .equations = [=](Matrix, Matrix given, Matrix triangle, Matrix found) -> Equations {
            if (solves) return {{{triangle, found}, {alpha, given}, given.cols}};
            return {{{found}, {alpha, triangle, given}, given.cols}};
          }};
}

Routine lu(Matrix a, Pivots pivots) {
  return {.name = "getrf",
          .a = a,
          .writes = Routine::Writes::a_and_b,
          .pivots = pivots,
          .finds_pivots = true,
          .finishes_despite_bad_pivot = true,
          .flops = lu_flops(a),
          .algorithm = [](Backend& backend, Matrix matrix, Matrix) { detail::lu(backend, matrix); },
          .equations = [](Matrix given, Matrix, Matrix factors, Matrix) -> Equations {
            return {lu_holds(given, factors)};
          }};
}

Routine lu_solve(bool transposed, Matrix factors, Pivots pivots, Matrix b) {
  return {.name = "getrs",
          .a = factors,
          .b = b,
          .pivots = pivots,
          .flops = product_flops(factors, b.cols),
          .algorithm = transposed ? lu_solve_transposed : detail::lu_solve,
          .equations = [=](Matrix, Matrix given, Matrix a, Matrix x) -> Equations {
            if (!transposed) return {lu_solve_holds(a, x, given)};
            return {{{upper_factor(a).transposed(), lower_factor(a).transposed(), Direction::forwards, x},
                     {given},
                     x.cols}};
          }};
}

Routine solve(Matrix a, Pivots pivots, Matrix b) {
  return {.name = "gesv",
          .a = a,
          .b = b,
          .writes = Routine::Writes::a_and_b,
          .pivots = pivots,
          .finds_pivots = true,
          .flops = lu_flops(a) + product_flops(a, b.cols),
          .algorithm = detail::solve,
          .equations = [](Matrix given_a, Matrix given_b, Matrix factors, Matrix x) -> Equations {
            if (x.empty()) return {lu_holds(given_a, factors)};
            return {lu_holds(given_a, factors), lu_solve_holds(factors, x, given_b)};
          }};
}

Routine invert(Matrix a, Pivots pivots) {
  return {.name = "getri",
          .a = a,
          .writes = Routine::Writes::a_and_b,
          .pivots = pivots,
          .finds_pivots = true,
          .flops = product_flops(a, a.cols),
          .algorithm = [](Backend& backend, Matrix matrix, Matrix) { detail::invert(backend, matrix); },
          // The factors are gone, and their entries had grown about as the root of the order.
          .equations = [](Matrix given, Matrix, Matrix x, Matrix) -> Equations {
            return {{{x, given}, {}, x.cols, std::sqrt(double(x.cols))}};
          }};
}

Routine invert_factors(Matrix factors, Pivots pivots) {
  return {
      .name = "getri",
      .a = factors,
      .writes = Routine::Writes::a_and_b,
      .pivots = pivots,
      .divides_by_diagonal = true,
      .flops = product_flops(factors, factors.cols) * 2 / 3,
      .algorithm = [](Backend& backend, Matrix matrix, Matrix) { detail::invert_factors(backend, matrix); },
      .equations = [](Matrix given, Matrix, Matrix x, Matrix) -> Equations {
        return {{{x, Direction::backwards, lower_factor(given), upper_factor(given)}, {}, x.cols}};
      }};
}

Routine cholesky(Matrix lower) {
  return {.name = "potrf",
          .a = lower,
          .writes = Routine::Writes::a_and_b,
          .flops = lu_flops(lower) / 2,
          .algorithm = [](Backend& backend, Matrix matrix, Matrix) { detail::cholesky(backend, matrix); },
          .equations = [](Matrix given, Matrix, Matrix l, Matrix) -> Equations {
            return {{{l, l.adjoint()}, {as_hermitian(given)}, l.cols}};
          }};
}

Routine cholesky_solve(Matrix l, Matrix b) {
  return {.name = "potrs",
          .a = l,
          .b = b,
          .flops = product_flops(l, b.cols),
          .algorithm = detail::cholesky_solve,
          .equations = [](Matrix, Matrix given, Matrix factor, Matrix x) -> Equations {
            return {{{factor, factor.adjoint(), x}, {given}, x.cols}};
          }};
}

Routine cholesky_invert(Matrix l) {
  return {
      .name = "potri",
      .a = l,
      .writes = Routine::Writes::a_and_b,
      .divides_by_diagonal = true,
      .flops = lu_flops(l),
      .algorithm = [](Backend& backend, Matrix factor, Matrix) { detail::cholesky_invert(backend, factor); },
      .equations = [](Matrix given, Matrix, Matrix x, Matrix) -> Equations {
        return {{{given, given.adjoint(), as_hermitian(x)}, {}, x.cols, std::sqrt(double(x.cols))}};
      }};
}

}  // namespace hetero::detail::routines
