#include "ops/compound/eigh.hpp"

#include "core/entries.hpp"
#include "ops/compound/scaling.hpp"
#include "ops/compound/tree_vectors.hpp"

namespace hetero::detail::compounds {
namespace {

double eigh_flops(const Block& a, Index vectors) {
  const auto n = double(a.rows);
  return flops_per_point(a.type) * n * n * (2 * n / 3 + double(vectors)) + 4 * n * n * double(vectors) / 3;
}

void reverse_rows(Stages& stages, const Block& matrix) {
  with_type(matrix.type, [&]<class T>(T) {
    const Entries<T> x(matrix);
    stages.host().for_parts(matrix.band({0, x.rows / 2}), [&](Range rows, Range cols) {
      const bool by_columns = x.is_col_major();
      for (Index line = (by_columns ? cols : rows).begin; line < (by_columns ? cols : rows).end; ++line) {
        for (Index at = (by_columns ? rows : cols).begin; at < (by_columns ? rows : cols).end; ++at)
          by_columns ? std::swap(x(at, line), x(x.rows - 1 - at, line))
                     : std::swap(x(line, at), x(x.rows - 1 - line, at));
      }
    });
  });
}

// LAPACK reduces an upper triangle from its end, and the signs depend on that. So that one is reduced
// backwards, and its tridiagonal matrix is turned round again.
Index find_eigenpairs(Stages& stages, const Block& a, const Block& values, const Block& vectors,
                      Subset& subset, Deflation deflation) {
  const Index n = a.rows;
  subset.end = std::min(subset.end, n);
  if (n == 0) return 0;
  const auto exponent = exponent_of_largest(stages, a);
  if (!exponent) {
    if (subset.bounds) subset.end = 0;
    const Range wanted{0, subset.end - subset.begin};
    return spoil(stages, {values.band(wanted), vectors.columns(wanted)});
  }
  const double factor = working_factor(a.type, *exponent);
  const Block factors = stages.host().temporary(shape(a.type, n, n)).only({Triangle::lower});
  const Block tau = stages.host().temporary(shape(a.type, n - 1, 1));
  stages.run(routines::reduce(a, factor, factors, tau));

  const bool is_upper = a.triangle.side == Triangle::upper;
  std::array<std::vector<double>, 2> diagonals;
  for (const Index below : {0, 1}) {
    diagonals[below] = real_diagonal(factors.band({below, n}));
    if (is_upper) std::ranges::reverse(diagonals[below]);
  }
  const Tree tree(stages, a.type, false, deflation, std::move(diagonals[0]), std::move(diagonals[1]));
  if (subset.bounds) {
    // By the values as the caller will see them.
    const auto rank_after = [&](double bound) {
      const auto seen = [&](double value) {
        return is_double(a.type) ? value / factor : double(float(value / factor));
      };
      return std::ranges::upper_bound(tree.values(), bound, {}, seen) - tree.values().begin();
    };
    subset.begin = rank_after(subset.bounds->first);
    subset.end = rank_after(subset.bounds->second);
  }
  const Range ranks{subset.begin, subset.end};
  store_values(tree.values().subspan(ranks.begin, ranks.size()), factor, values);
  const Block z = vectors.columns({0, ranks.size()});
  if (z.empty()) return 0;
  TreeVectors(stages, tree, a.type)
      .form(Vectors::right, ranks, z, is_upper ? Direction::backwards : Direction::forwards);
  stages.run(routines::apply_q(false, factors.general().part({1, n}, {0, n - 1}), tau, z.band({1, n})));
  if (is_upper) reverse_rows(stages, z);
  return 0;
}

// With B = L * adjoint(L), A x = v B x is the standard problem of inverse(L) * A * inverse(adjoint(L)). The
// other two pencils are that of adjoint(L) * A * L.
Index find_generalised(Stages& stages, Pencil pencil, const Block& a, const Block& b, const Block& values,
                       const Block& vectors, Deflation deflation) {
  const Index n = a.rows;
  if (!exponent_of_largest(stages, a)) return spoil(stages, {values, vectors});
  const Block whole = vectors.empty() ? stages.host().temporary(shape(a.type, n, n)) : vectors;
  const Block l = b.triangle.side == Triangle::lower ? b : b.adjoint();
  // An infinity on the diagonal would pass for a positive pivot.
  const bool is_finite = exponent_of_largest(stages, b).has_value();
  if (const Index info = stages.run(routines::cholesky(l.conjugated ? l.conjugate() : l))) return n + info;
  if (!is_finite) return spoil(stages, {values, vectors});

  if (whole.data != a.data) stages.host().copy(a, whole.only(a.triangle), Direction::forwards);
  stages.host().copy(a.adjoint(), whole.only(a.triangle.complement()), Direction::forwards);
  for (Index i = 0; i < n; ++i) make_real(whole, i, i);
  const auto apply = [&](bool solves, const Block& triangle, const Block& x) {
    stages.run(
        routines::triangular(solves ? TriangleProblem::solves : TriangleProblem::multiplies, 1, triangle, x));
  };
  const bool divides = pencil == Pencil::ax_is_bx;
  for (const Block& x : {whole, whole.adjoint()}) apply(divides, divides ? l : l.adjoint(), x);
  Subset all;
  if (const Index info = find_eigenpairs(stages, whole.only(a.triangle), values, vectors, all, deflation))
    return info;
  pencil == Pencil::bax_is_x ? apply(false, l, vectors) : apply(true, l.adjoint(), vectors);
  return 0;
}

}  // namespace

Compound eigh(const Block& a, const Block& values, const Block& vectors, Subset& subset,
              Deflation deflation) {
  return {is_complex(a.type) ? "heevd" : "syevd",
          a,
          {vectors, values},
          eigh_flops(a, vectors.cols),
          [=, &subset](Stages& stages) {
            return find_eigenpairs(stages, a, values, vectors, subset, deflation);
          }};
}

Compound generalised_eigh(Pencil pencil, const Block& a, const Block& b, const Block& values,
                          const Block& vectors, Deflation deflation) {
  return {is_complex(a.type) ? "hegvd" : "sygvd",
          a,
          {vectors, values, b},
          eigh_flops(a, vectors.cols) + lu_flops(a) * (vectors.empty() ? 3.5 : 5),
          [=](Stages& stages) { return find_generalised(stages, pencil, a, b, values, vectors, deflation); }};
}

}  // namespace hetero::detail::compounds
