#include "routine_operands.hpp"

#include <fmt/core.h>
#include <tbb/blocked_range.h>
#include <tbb/parallel_for.h>
#include <tbb/parallel_reduce.h>

#include <algorithm>
#include <cmath>
#include <random>

#include "timing.hpp"

namespace bench {
namespace {

using Vector = std::vector<double>;
using Span = tbb::blocked_range<std::size_t>;

Vector operator+(Vector x, const Vector& y) {
  std::ranges::transform(x, y, x.begin(), std::plus{});
  return x;
}

// Part of a column-major matrix, or its transpose, to multiply vectors with.
struct Linear {
  enum Part { all, lower, below, upper };

  const double* data;
  std::size_t rows;
  std::size_t cols;
  Part part = all;
  bool transposed = false;

  [[nodiscard]] Linear only(Part entries) const { return {data, rows, cols, entries}; }
  [[nodiscard]] Linear t() const { return {data, rows, cols, part, true}; }

  Vector operator()(const Vector& x) const {
    const auto add_columns = [&](const Span& some, Vector y) {
      for (std::size_t j = some.begin(); j < some.end(); ++j) {
        const double* column = data + j * rows;
        for (std::size_t i = part == lower   ? j
                             : part == below ? j + 1
                                             : 0;
             i < (part == upper ? j + 1 : rows); ++i)
          y[transposed ? j : i] += column[i] * x[transposed ? i : j];
      }
      return y;
    };
    return tbb::parallel_reduce(Span(0, cols, 256), Vector(transposed ? cols : rows), add_columns,
                                [](const Vector& y, const Vector& z) { return y + z; });
  }

  [[nodiscard]] Vector as_symmetric(const Vector& x) const { return only(lower)(x) + only(below).t()(x); }
};

// A small matrix wakes no thread, which would then be in a contender's way.
void copy_in_parallel(const double* from, double* to, std::size_t count) {
  tbb::parallel_for(Span(0, count, 1 << 22), [=](const Span& some) {
    std::copy(from + some.begin(), from + some.end(), to + some.begin());
  });
}

}  // namespace

RoutineOperands::RoutineOperands(const Operands& operands)
    : product(operands.product()),
      a(static_cast<const double*>(operands.a())),
      b(static_cast<const double*>(operands.b())),
      result(static_cast<double*>(operands.c())),
      factors(product.routine == Routine::solve ? product.a_bytes() / sizeof(double) : 0),
      pivots(product.m) {
  if (product.routine != Routine::cholesky && product.routine != Routine::trsm) return;
  for (std::size_t i = 0; i < pivots.size(); ++i)
    const_cast<double*>(a)[i * (product.m + 1)] = std::sqrt(product.m) + 1;
}

void RoutineOperands::restore() {
  result[0] = std::nan("");  // so that an earlier contender's result cannot pass
  if (product.routine < Routine::trmm) return;
  const bool from_a = product.routine >= Routine::lu && product.routine != Routine::solve;
  copy_in_parallel(from_a ? a : b, result, product.c_bytes() / sizeof(double));
  copy_in_parallel(a, factors.data(), factors.size());
}

double RoutineOperands::time(const Timer& timer, const std::function<void()>& call) {
  wait_until_idle();
  const double seconds = timer(call, [this] { restore(); });
  check();
  return seconds;
}

void RoutineOperands::check() const {
  const std::size_t m = product.m;
  const std::size_t n = product.n;
  const std::size_t k = product.k;
  const Linear in_a{a, m, k};
  const Linear in_b = product.routine == Routine::syr2k ? Linear{b, m, k} : Linear{b, k, n};
  const Linear out{result, m, n};
  Vector v(n);
  std::ranges::generate(v, [random = std::mt19937(1)]() mutable { return double(random()) * 0x1p-32 - 0.5; });
  const auto [found, expected] = [&]() -> std::pair<Vector, Vector> {
    switch (product.routine) {
      case Routine::symm: return {out(v), in_a.as_symmetric(in_b(v))};
      case Routine::syrk: return {out.as_symmetric(v), in_a(in_a.t()(v))};
      case Routine::syr2k: return {out.as_symmetric(v), in_a(in_b.t()(v)) + in_b(in_a.t()(v))};
      case Routine::trmm: return {out(v), in_a.only(Linear::lower)(in_b(v))};
      case Routine::trsm: return {in_a.only(Linear::lower)(out(v)), in_b(v)};
      case Routine::solve: return {in_a(out(v)), in_b(v)};
      case Routine::invert: return {out(in_a(v)), v};
      case Routine::cholesky:
        return {out.only(Linear::lower)(out.only(Linear::lower).t()(v)), in_a.as_symmetric(v)};
      default:
        const Vector upper = out.only(Linear::upper)(v);
        Vector swapped = in_a(v);
        for (std::size_t i = 0; i < m; ++i) std::swap(swapped[i], swapped.at(pivots[i] - 1));
        return {out.only(Linear::below)(upper) + upper, swapped};
    }
  }();
  // Room for the condition of a random matrix.
  const double tolerance =
      1e-6 * std::abs(std::ranges::max(expected, {}, [](double x) { return std::abs(x); }));
  for (std::size_t i = 0; i < m; ++i) {
    if (!(std::abs(found[i] - expected[i]) <= tolerance))
      throw std::runtime_error(
          fmt::format("wrong result: row {} of the check is {}, not {}", i, found[i], expected[i]));
  }
}

void run_routine(hetero::Context& context, RoutineOperands& operands, const hetero::CallOptions& call) {
  using hetero::col_major;
  constexpr auto left = hetero::Side::left;
  constexpr auto lower = hetero::Uplo::lower;
  constexpr auto non_unit = hetero::Diag::non_unit;
  const Product& p = operands.product;
  const auto a = col_major(operands.a, p.m, p.k);
  const auto result = col_major(operands.result, p.m, p.n);
  // A bad info fails the check.
  switch (p.routine) {
    case Routine::symm:
      return context.symm(left, lower, 1, a, col_major(operands.b, p.k, p.n), 0, result, call);
    case Routine::syrk: return context.syrk(lower, 1, a, 0, result, call);
    case Routine::syr2k: return context.syr2k(lower, 1, a, col_major(operands.b, p.m, p.k), 0, result, call);
    case Routine::trmm: return context.trmm(left, lower, non_unit, 1, a, result, call);
    case Routine::trsm: return context.trsm(left, lower, non_unit, 1, a, result, call);
    case Routine::lu: return void(context.lu(result, operands.pivots, call));
    case Routine::invert: return void(context.invert(result, call));
    case Routine::cholesky: return void(context.cholesky(lower, result, call));
    default: return void(context.solve(col_major(operands.factors.data(), p.m, p.k), result, call));
  }
}

}  // namespace bench
