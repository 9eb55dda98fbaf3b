#include "ops/compound/svd.hpp"

#include "core/entries.hpp"
#include "ops/compound/scaling.hpp"
#include "ops/compound/tree_vectors.hpp"
#include "ops/dense/lu.hpp"
#include "ops/dense/qr.hpp"

namespace hetero::detail::compounds {
namespace {

Vectors opposite(Vectors side) { return side == Vectors::left ? Vectors::right : Vectors::left; }

// The SVD of a matrix that is not wide, through its bidiagonal form.
class Bidiagonalised {
 public:
  // If it `is_adjoint` of the caller's, LAPACK would have a lower bidiagonal matrix, and would turn that into
  // an upper one. The signs depend on that.
  Bidiagonalised(Stages& stages, const Block& a, double factor, Deflation deflation, bool is_adjoint = false)
      : stages_(stages),
        factors_(stages.host().temporary(shape(a.type, a.rows, a.cols))),
        tau_(stages.host().temporary(shape(a.type, a.cols, 2))),
        is_adjoint_(is_adjoint),
        tree_(condense(a, factor, deflation)),
        vectors_(stages, tree_, a.type) {}

  [[nodiscard]] std::span<const double> values() const { return tree_.values(); }

  // Left ones may be thin or full.
  void form(Vectors side, const Block& to) {
    if (to.empty()) return;
    const Range all{0, tree_.size()};
    stages_.host().set_zero(to.part({all.end, to.rows}, all));
    stages_.host().set_identity(to.columns({all.end, to.cols}), all.end);
    vectors_.form(is_adjoint_ ? opposite(side) : side, all, to.part(all, all));
    if (is_adjoint_ && side == Vectors::right) turn_back(to);
    reflect(side, false, to);
  }

  // X = U * X, or adjoint(U) * X, with the full U; or the same with V.
  void apply(Vectors side, bool adjoint, const Block& x) {
    if (adjoint) reflect(side, true, x);
    vectors_.apply(side, adjoint, x.band({0, tree_.size()}));
    if (!adjoint) reflect(side, false, x);
  }

 private:
  Tree condense(const Block& a, double factor, Deflation deflation) {
    stages_.run(routines::reduce(a, factor, factors_, tau_));
    std::vector<double> d = real_diagonal(factors_);
    std::vector<double> e = real_diagonal(factors_.columns({1, a.cols}));
    if (is_adjoint_) rotations_ = turn_bidiagonal({d, e});
    return {stages_, a.type, true, deflation, std::move(d), std::move(e)};
  }

  void turn_back(const Block& matrix) {
    with_type(matrix.type, [&]<class T>(T) {
      stages_.for_columns(matrix, [&, x = Entries<T>(matrix)](Range cols) {
        for (Index row = std::ssize(rotations_); row-- > 0;) {
          for (Index col = cols.begin; col < cols.end; ++col)
            rotations_[row].inverse().apply(x(row, col), x(row + 1, col));
        }
      });
    });
  }

  void reflect(Vectors side, bool adjoint, const Block& x) {
    const Index n = tree_.size();
    stages_.run(side == Vectors::left
                    ? routines::apply_q(adjoint, factors_, tau_.columns({0, 1}), x)
                    : routines::apply_q(adjoint, factors_.adjoint().part({1, n}, {0, n - 1}),
                                        tau_.part({0, n - 1}, {1, 2}), x.band({1, n})));
  }

  Stages& stages_;
  const Block factors_;
  const Block tau_;
  const bool is_adjoint_;
  std::vector<Rotation> rotations_;
  const Tree tree_;
  TreeVectors vectors_;
};

// QR of a tall matrix, which leaves less to bidiagonalise.
class Triangularised {
 public:
  // Unless it `keeps_q`, it multiplies B by the adjoint of that.
  Triangularised(Stages& stages, const Block& a, double factor, bool keeps_q, const Block& b = {})
      : stages_(stages),
        factors_(stages.host().temporary(shape(a.type, keeps_q ? a.rows : a.cols, a.cols))),
        tau_(stages.host().temporary(shape(a.type, a.cols, 1))) {
    stages.run(keeps_q ? routines::qr_of_copy(a, factor, factors_, tau_)
                       : routines::triangularise(a, factor, r(), b));
  }

  [[nodiscard]] Block r() const { return upper_factor(factors_); }
  void multiply_by_q(const Block& x) { stages_.run(routines::apply_q(false, factors_, tau_, x)); }

 private:
  Stages& stages_;
  const Block factors_;
  const Block tau_;
};

// LAPACK's choice, on which the signs depend.
bool begins_with_qr(const Block& tall) {
  return tall.rows >= (is_complex(tall.type) ? 17 * tall.cols / 9 : 11 * tall.cols / 6);
}

Block as_tall(const Block& a) { return a.rows < a.cols ? a.adjoint() : a; }

double condensing_flops(const Block& a) {
  const Block tall = as_tall(a);
  const double whole = reflection_flops(tall, tall.cols);
  return begins_with_qr(tall) ? whole + 2 * reflection_flops(tall.band({0, tall.cols}), tall.cols)
                              : 2 * whole;
}

Index find_svd(Stages& stages, const Block& a, const Block& values, const Block& u, const Block& v,
               Deflation deflation) {
  const bool is_wide = a.rows < a.cols;
  const Block tall = as_tall(a);
  const Block& left = is_wide ? v : u;
  const Block& right = is_wide ? u : v;
  const Range square{0, tall.cols};
  if (a.empty()) {
    stages.host().set_identity(left, 0);
    return 0;
  }
  const auto exponent = exponent_of_largest(stages, a);
  if (!exponent) return spoil(stages, {values, u, v});
  const double factor = working_factor(a.type, *exponent);
  if (!begins_with_qr(tall)) {
    Bidiagonalised svd(stages, tall, factor, deflation, is_wide);
    store_values(svd.values(), factor, values);
    svd.form(Vectors::left, left);
    svd.form(Vectors::right, right);
    return 0;
  }
  Triangularised qr(stages, tall, factor, !left.empty());
  Bidiagonalised svd(stages, is_wide ? qr.r().adjoint() : qr.r(), 1, deflation);
  store_values(svd.values(), factor, values);
  svd.form(is_wide ? Vectors::left : Vectors::right, right);
  if (left.empty()) return 0;
  svd.form(is_wide ? Vectors::right : Vectors::left, left.part(square, square));
  stages.host().set_zero(left.part({square.end, left.rows}, square));
  stages.host().set_identity(left.columns({square.end, left.cols}), square.end);
  qr.multiply_by_q(left);
  return 0;
}

// By any power of two, in steps that the type can hold.
void scale_by_power(Stages& stages, int exponent, const Block& x) {
  const int most = is_double(x.type) ? 1000 : 120;
  for (int step = 0; exponent != 0; exponent -= step) {
    step = std::clamp(exponent, -most, most);
    stages.host().scale(std::ldexp(1.0, step), x);
  }
}

// Row i is divided by values[i] / unit below the rank, and cleared from there on.
void divide_rows(Stages& stages, std::span<const double> values, double unit, Index rank, const Block& x) {
  stages.host().set_zero(x.band({rank, x.rows}));
  with_type(x.type, [&]<class T>(T) {
    stages.host().for_parts(x.band({0, rank}), [&, entries = Entries<T>(x)](Range rows, Range cols) {
      for (Index col = cols.begin; col < cols.end; ++col) {
        for (Index row = rows.begin; row < rows.end; ++row)
          entries(row, col) /= RealOf<T>(values[row] / unit);
      }
    });
  });
}

Index find_least_squares(Stages& stages, const Block& a, const Block& b, const Block& values, double cutoff) {
  const bool is_wide = a.rows < a.cols;
  const Block tall = as_tall(a);
  const Block given = b.band({0, a.rows});
  const Block solution = b.band({0, a.cols});
  if (a.empty()) {
    stages.host().set_zero(solution);
    return 0;
  }
  const auto exponent = exponent_of_largest(stages, a);
  if (!exponent) return -spoil(stages, {values, b});
  const double factor = working_factor(a.type, *exponent);
  // B is left as it is unless it is extreme, since its columns may differ in size.
  const int moderate = is_double(a.type) ? 900 : 60;
  const int size_of_b = exponent_of_largest(stages, given).value_or(0);
  const int shift = std::clamp(size_of_b, -moderate, moderate) - size_of_b;
  scale_by_power(stages, shift, given);

  std::optional<Triangularised> qr;
  if (begins_with_qr(tall)) qr.emplace(stages, tall, factor, is_wide, is_wide ? Block{} : b);
  Bidiagonalised svd(stages, qr ? qr->r() : tall, qr ? 1 : factor, Deflation::tight);
  store_values(svd.values(), factor, values);
  const double least = (cutoff > 0 && cutoff < 1 ? cutoff : roundoff_of(a.type)) * svd.values().front();
  const Index rank = std::ranges::count_if(svd.values(), [&](double value) { return value > least; });

  const Block top = b.band({0, tall.cols});
  const Block long_side = qr ? top : b;
  svd.apply(is_wide ? Vectors::right : Vectors::left, true, is_wide ? top : long_side);
  divide_rows(stages, svd.values(), std::ldexp(factor, *exponent), rank, solution);
  svd.apply(is_wide ? Vectors::left : Vectors::right, false, is_wide ? long_side : top);
  if (qr && is_wide) qr->multiply_by_q(b);
  scale_by_power(stages, -shift - *exponent, solution);
  scale_by_power(stages, -shift, b.band({a.cols, b.rows}));
  return rank;
}

}  // namespace

Compound svd(const Block& a, const Block& values, const Block& u, const Block& v, Deflation deflation) {
  const auto order = double(std::min(a.rows, a.cols));
  double flops = condensing_flops(a);
  for (const Block& vectors : {u, v}) {
    if (!vectors.empty())
      flops += flops_per_point(a.type) * order * double(vectors.cols) * (2 * double(vectors.rows) - order) +
               4 * order * order * order / 3;
  }
  return {"gesdd", a, {values, u, v}, flops, [=](Stages& stages) {
            return find_svd(stages, a, values, u, v, deflation);
          }};
}

Compound least_squares(const Block& a, const Block& b, const Block& values, double cutoff) {
  const double flops =
      condensing_flops(a) + 4 * flops_per_point(a.type) * double(a.rows) * double(a.cols) * double(b.cols);
  return {"gelsd", a, {b, values}, flops, [=](Stages& stages) {
            return find_least_squares(stages, a, b, values, cutoff);
          }};
}

}  // namespace hetero::detail::compounds
