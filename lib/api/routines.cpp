// Level 3, and the factorisations by elimination: checks their arguments, and brings each into the one form
// in which it is written.
#include "api/arguments.hpp"
#include "ops/compound/ldl_solve.hpp"
#include "ops/dense/ldl.hpp"
#include "ops/dense/lu.hpp"

namespace hetero::detail {
namespace {

// The lower triangle of the stored values. The factor of a matrix's transpose or conjugate is its factor's,
// and so too for the inverse.
Block as_stored_lower(Uplo uplo, const Argument& a) {
  Block lower = a.only(triangle_of(uplo));
  a.check_square();
  a.check_not_null();
  lower.conjugated = false;
  return uplo == Uplo::lower ? lower : lower.transposed();
}

Pivots room_for_pivots(std::span<const std::int64_t> pivots, Index count) {
  if (std::ssize(pivots) < count)
    refuse("there are {} pivots, but the factors need {}", pivots.size(), count);
  return {const_cast<std::int64_t*>(pivots.data()), std::size_t(count)};
}

Pivots given_pivots(std::span<const std::int64_t> pivots, Index count) {
  const Pivots given = room_for_pivots(pivots, count);
  for (Index i = 0; i < count; ++i) {
    if (given[i] < 1 || given[i] > count)
      refuse("pivots[{}] is {}, but must be a row from 1 to {}, as lu() gives them", i, given[i], count);
  }
  return given;
}

// In the form of the matrix that it stands for. `turned` says that this is the transpose of what was passed.
Block source_for(const Block& matrix, const AnyView& view, bool turned = false) {
  if (view.data == nullptr) return {};
  const Block given = block_of("the source", view, matrix.type);
  const Block source = turned ? given.transposed() : given;
  if (source.rows != matrix.rows || source.cols != matrix.cols)
    refuse("a source differs in size from its result");
  return source.only(matrix.triangle);
}

Routine reading(const Routines::Sources& sources, Routine routine, bool turned = false) {
  routine.sources = {source_for(routine.a(), sources.a, turned),
                     source_for(routine.matrices[1], sources.b, turned)};
  return routine;
}

void make_diagonal_real(const Block& square) {
  for (Index i = 0; i < square.rows; ++i) make_real(square, i, i);
}

}  // namespace

void Routines::symm(Context& context, Type type, bool hermitian, Side side, Uplo uplo, Scalar alpha,
                    const AnyView& a_view, const AnyView& b_view, Scalar beta, const AnyView& c_view,
                    const CallOptions& call) {
  raise_float_flags(in(context, [&](Instance& instance) {
    const Argument c("C", c_view, type), a("A", a_view, type), b("B", b_view, type);
    const bool left = is_left(side);
    const Triangle triangle = triangle_of(uplo);
    b.check_size(c.rows, c.cols, c);
    a.check_square_beside(side, c);
    Block symmetric = a.as_input_for(c, alpha).only(triangle);
    symmetric.hermitian = hermitian && is_complex(type);
    const Block general = b.as_input_for(c, alpha);
    const std::array products{
        Product{alpha, left ? symmetric : general, left ? general : symmetric, beta, c}};
    return instance.run(hermitian ? "hemm" : "symm", products, call);
  }));
}

void Routines::syrk(Context& context, Type type, bool hermitian, Uplo uplo, Scalar alpha,
                    const AnyView& a_view, const AnyView* b_view, Scalar beta, const AnyView& c_view,
                    const CallOptions& call) {
  raise_float_flags(in(context, [&](Instance& instance) {
    const Argument c("C", c_view, type), a("A", a_view, type),
        b(b_view != nullptr ? "B" : "A", b_view != nullptr ? *b_view : a_view, type);
    const Block result = c.only(triangle_of(uplo));
    b.check_size(a.rows, a.cols, a);
    c.check_size(a.rows, a.rows, a);
    const Block left = a.as_input_for(c, alpha);
    const Block right = b.as_input_for(c, alpha);
    const auto mirrored = [&](const Block& block) {
      return hermitian ? block.adjoint() : block.transposed();
    };
    const std::array products{
        Product{alpha, left, mirrored(right), beta, result},
        Product{hermitian ? std::conj(alpha) : alpha, right, mirrored(left), 1, result}};
    const FloatFlags flags =
        b_view != nullptr ? instance.run(hermitian ? "her2k" : "syr2k", products, call)
                          : instance.run(hermitian ? "herk" : "syrk", std::span(products).first(1), call);
    // As BLAS does, unless there was nothing to do.
    if (hermitian && (!left.empty() || beta != 1.0)) make_diagonal_real(result);
    return flags;
  }));
}

void Routines::trsm(Context& context, Type type, bool solves, Side side, Uplo uplo, Diag diag, Scalar alpha,
                    const AnyView& a_view, const AnyView& b_view, const CallOptions& call) {
  trsm(context, type, solves, side, uplo, diag, alpha, a_view, b_view, {}, call);
}

void Routines::trsm(Context& context, Type type, bool solves, Side side, Uplo uplo, Diag diag, Scalar alpha,
                    const AnyView& a_view, const AnyView& b_view, const Sources& sources,
                    const CallOptions& call) {
  in(context, [&](Instance& instance) {
    const Argument b("B", b_view, type), a("A", a_view, type);
    const bool left = is_left(side);
    const Triangle triangle = triangle_of(uplo, diag);
    a.check_square_beside(side, b);
    const Block t = a.as_input_for(b, alpha).only(triangle);
    // B * A is the transpose of a product from the left.
    return instance.run(
        reading(sources,
                routines::triangular(solves ? TriangleProblem::solves : TriangleProblem::multiplies, alpha,
                                     left ? t : t.transposed(), left ? Block(b) : b.transposed()),
                !left),
        call);
  });
}

Index Routines::lu(Context& context, Type type, const AnyView& a_view, std::span<std::int64_t> pivots,
                   const CallOptions& call) {
  return lu(context, type, a_view, pivots, {}, call);
}

Index Routines::lu(Context& context, Type type, const AnyView& a_view, std::span<std::int64_t> pivots,
                   const Sources& sources, const CallOptions& call) {
  return in(context, [&](Instance& instance) {
    const Argument a("A", a_view, type);
    const Pivots room = room_for_pivots(pivots, std::min(a.rows, a.cols));
    a.check_not_null();
    instance.run(reading(sources, routines::lu(a, room)), call);
    return first_zero_pivot(a);
  });
}

void Routines::lu_solve(Context& context, Type type, Side side, const AnyView& factors,
                        std::span<const std::int64_t> pivots, const AnyView& b_view,
                        const CallOptions& call) {
  lu_solve(context, type, side, factors, pivots, b_view, {}, call);
}

void Routines::lu_solve(Context& context, Type type, Side side, const AnyView& factors,
                        std::span<const std::int64_t> pivots, const AnyView& b_view, const Sources& sources,
                        const CallOptions& call) {
  in(context, [&](Instance& instance) {
    const Argument b("B", b_view, type), a("A", factors, type);
    const bool left = is_left(side);
    a.check_square_beside(side, b);
    const Pivots given = given_pivots(pivots, a.rows);
    return instance.run(
        reading(sources,
                routines::lu_solve(!left, a.as_input_for(b), given, left ? Block(b) : b.transposed()), !left),
        call);
  });
}

Index Routines::solve(Context& context, Type type, const AnyView& a_view,
                      std::optional<std::span<std::int64_t>> pivots, const AnyView& b_view,
                      const CallOptions& call) {
  return solve(context, type, a_view, pivots, b_view, {}, call);
}

Index Routines::solve(Context& context, Type type, const AnyView& a_view,
                      std::optional<std::span<std::int64_t>> pivots, const AnyView& b_view,
                      const Sources& sources, const CallOptions& call) {
  return in(context, [&](Instance& instance) {
    const Argument b("B", b_view, type), a("A", a_view, type);
    a.check_square_beside(Side::left, b);
    a.check_not_null();
    a.check_apart_from(b);
    std::vector<std::int64_t> own(pivots ? 0 : a.rows);
    return instance.run(
        reading(sources, routines::solve(a, room_for_pivots(pivots.value_or(own), a.rows), b)), call);
  });
}

Index Routines::invert(Context& context, Type type, const AnyView& a_view, const CallOptions& call) {
  return invert(context, type, a_view, {}, call);
}

Index Routines::invert(Context& context, Type type, const AnyView& a_view, const Sources& sources,
                       const CallOptions& call) {
  return in(context, [&](Instance& instance) {
    const Argument a("A", a_view, type);
    a.check_square();
    a.check_not_null();
    std::vector<std::int64_t> pivots(a.rows);
    return instance.run(reading(sources, routines::invert(a, pivots)), call);
  });
}

Index Routines::invert_factors(Context& context, Type type, const AnyView& factors,
                               std::span<const std::int64_t> pivots, const CallOptions& call) {
  return in(context, [&](Instance& instance) {
    const Argument a("A", factors, type);
    a.check_square();
    const Pivots given = given_pivots(pivots, a.rows);
    a.check_not_null();
    return instance.run(routines::invert_factors(a, given), call);
  });
}

Index Routines::cholesky(Context& context, Type type, Uplo uplo, const AnyView& a, const CallOptions& call) {
  return cholesky(context, type, uplo, a, {}, call);
}

Index Routines::cholesky(Context& context, Type type, Uplo uplo, const AnyView& a, const Sources& sources,
                         const CallOptions& call) {
  return in(context, [&](Instance& instance) {
    return instance.run(
        reading(sources, routines::cholesky(as_stored_lower(uplo, {"A", a, type})), uplo == Uplo::upper),
        call);
  });
}

void Routines::cholesky_solve(Context& context, Type type, Uplo uplo, const AnyView& factor,
                              const AnyView& b_view, const CallOptions& call) {
  cholesky_solve(context, type, uplo, factor, b_view, {}, call);
}

void Routines::cholesky_solve(Context& context, Type type, Uplo uplo, const AnyView& factor,
                              const AnyView& b_view, const Sources& sources, const CallOptions& call) {
  in(context, [&](Instance& instance) {
    const Argument b("B", b_view, type), a("A", factor, type);
    const Triangle triangle = triangle_of(uplo);
    a.check_square_beside(Side::left, b);
    const Block given = a.as_input_for(b).only(triangle);
    return instance.run(
        reading(sources, routines::cholesky_solve(uplo == Uplo::lower ? given : given.adjoint(), b)), call);
  });
}

Index Routines::cholesky_invert(Context& context, Type type, Uplo uplo, const AnyView& factor,
                                const CallOptions& call) {
  return in(context, [&](Instance& instance) {
    const Block l = as_stored_lower(uplo, {"A", factor, type});
    const Index info = instance.run(routines::cholesky_invert(l), call);
    if (info == 0) make_diagonal_real(l);
    return info;
  });
}

Index Routines::ldl(Context& context, Type type, bool hermitian, Uplo uplo, const AnyView& a_view,
                    std::span<std::int64_t> pivots, const CallOptions& call) {
  return in(context, [&](Instance& instance) {
    const Argument a("A", a_view, type);
    const Triangle triangle = triangle_of(uplo);
    a.check_square();
    const Pivots room = room_for_pivots(pivots, a.rows);
    a.check_not_null();
    return instance.run(routines::ldl(a.only(triangle), hermitian, room), call);
  });
}

void Routines::ldl_solve(Context& context, Type type, bool hermitian, Uplo uplo, const AnyView& factors,
                         std::span<const std::int64_t> pivots, const AnyView& b_view,
                         const CallOptions& call) {
  in(context, [&](Instance& instance) {
    const Argument b("B", b_view, type), a("A", factors, type);
    const Triangle triangle = triangle_of(uplo);
    a.check_square_beside(Side::left, b);
    const Pivots given = room_for_pivots(pivots, a.rows);
    if (const auto bad = LdlPivots{given, uplo == Uplo::upper}.first_bad())
      refuse("pivots[{}] is {}, which ldl() never gives there for this triangle", *bad, given[*bad]);
    return instance.run(compounds::ldl_solve(a.as_input_for(b).only(triangle), hermitian, given, b), call);
  });
}

}  // namespace hetero::detail
