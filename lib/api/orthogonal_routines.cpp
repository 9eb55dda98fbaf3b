// The routines that are built on reflectors: checks their arguments, and brings each into the one form in
// which it is written.
#include "api/arguments.hpp"
#include "ops/compound/eigh.hpp"
#include "ops/compound/svd.hpp"

namespace hetero::detail {
namespace {

void check_all_apart(std::initializer_list<const Argument*> results) {
  for (const auto* first = results.begin(); first != results.end(); ++first) {
    (*first)->check_not_null();
    for (const auto* second = results.begin(); second != first; ++second)
      (*first)->check_apart_from(**second);
  }
}

}  // namespace

void Routines::qr(Context& context, Type type, const AnyView& a_view, const AnySpan& tau_span,
                  const CallOptions& call) {
  in(context, [&](Instance& instance) {
    const Argument a("A", a_view, type), tau("tau", tau_span, type, std::min(a.rows, a.cols));
    tau.check_apart_from(a);
    return instance.run(routines::qr(a, tau), call);
  });
}

void Routines::form_q(Context& context, Type type, const AnyView& factors, const AnySpan& tau_span,
                      const CallOptions& call) {
  in(context, [&](Instance& instance) {
    const Argument a("A", factors, type);
    if (a.cols > a.rows)
      refuse("A is {} x {}, but Q has no more columns than rows: pass the first {} columns", a.rows, a.cols,
             a.rows);
    const Argument tau("tau", tau_span, type, std::min(tau_span.size, a.cols));
    tau.check_apart_from(a);
    return instance.run(routines::form_q(a, tau), call);
  });
}

void Routines::apply_q(Context& context, Type type, Side side, Op op, const AnyView& factors,
                       const AnySpan& tau_span, const AnyView& c_view, const CallOptions& call) {
  in(context, [&](Instance& instance) {
    const Argument c("C", c_view, type), a("A", factors, type);
    const bool left = is_left(side);
    if (unsigned(op) > unsigned(Op::adjoint)) refuse("op is {}: use none, transpose or adjoint", int(op));
    a.check_size(left ? c.rows : c.cols, a.cols, c);
    const Argument tau("tau", tau_span, type, std::min({tau_span.size, a.rows, a.cols}));
    tau.check_apart_from(c);
    // C * Q is the adjoint of a product from the left, and Q's transpose is the conjugate of its adjoint.
    const Block target = left ? Block(c) : c.adjoint();
    return instance.run(routines::apply_q(left == (op != Op::none), a.as_input_for(c).columns({0, tau.rows}),
                                          tau, op == Op::transpose ? target.conjugate() : target),
                        call);
  });
}

void Routines::explicit_qr(Context& context, Type type, const AnyView& a_view, const AnyView& q_view,
                           const AnyView& r_view, const CallOptions& call) {
  in(context, [&](Instance& instance) {
    const Argument a("A", a_view, type), q("Q", q_view, type), r("R", r_view, type);
    const Index order = std::min(a.rows, a.cols);
    r.check_size(order, a.cols, a);
    if (!q.empty()) q.check_size(a.rows, q.cols == a.rows ? a.rows : order, a);
    a.check_apart_from(q);
    a.check_apart_from(r);
    q.check_apart_from(r);
    return instance.run(routines::explicit_qr(a, q, r.only({Triangle::upper})), call);
  });
}

Index Routines::eigh(Context& context, Type type, Uplo uplo, const AnyView& a_view, const AnySpan& value_span,
                     const AnyView& vector_view, Subset& subset, Deflation deflation,
                     const CallOptions& call) {
  return in(context, [&](Instance& instance) {
    const Argument a("A", a_view, type), vectors("the matrix of vectors", vector_view, type);
    const Triangle triangle = triangle_of(uplo);
    a.check_square();
    a.check_not_null();
    const Index count = std::min(subset.end, a.rows) - subset.begin;
    const Argument values("values", value_span, real_type(type), count);
    if (!vectors.empty()) vectors.check_size(a.rows, count, a);
    // The caller of a subset by bounds may have less room for vectors than the view says.
    if (!subset.bounds) check_all_apart({&values, &vectors});
    return instance.run(compounds::eigh(a.only(triangle), values,
                                        vectors.empty() ? Block{type} : Block(vectors), subset, deflation),
                        call);
  });
}

Index Routines::generalised_eigh(Context& context, Type type, Pencil pencil, Uplo uplo, const AnyView& a_view,
                                 const AnyView& b_view, const AnySpan& value_span, const AnyView& vector_view,
                                 Deflation deflation, const CallOptions& call) {
  return in(context, [&](Instance& instance) {
    const Argument a("A", a_view, type), b("B", b_view, type),
        vectors("the matrix of vectors", vector_view, type);
    const Triangle triangle = triangle_of(uplo);
    a.check_square();
    b.check_size(a.rows, a.rows, a);
    const Argument values("values", value_span, real_type(type), a.rows);
    if (!vectors.empty()) vectors.check_size(a.rows, a.rows, a);
    check_all_apart({&b, &values, &vectors});
    a.check_apart_from(b);
    const auto layout = [](const Block& block) {
      return std::tuple(block.data, block.row_stride, block.col_stride, block.conjugated);
    };
    if (layout(vectors) != layout(a)) a.check_apart_from(vectors);
    return instance.run(
        compounds::generalised_eigh(pencil, a.only(triangle), b.only(triangle), values,
                                    vectors.empty() ? Block{type} : Block(vectors), deflation),
        call);
  });
}

Index Routines::svd(Context& context, Type type, const AnyView& a_view, const AnySpan& value_span,
                    const AnyView& u_view, const AnyView& vh_view, Deflation deflation,
                    const CallOptions& call) {
  return in(context, [&](Instance& instance) {
    const Argument a("A", a_view, type), u("U", u_view, type), vh("Vh", vh_view, type);
    const Index order = std::min(a.rows, a.cols);
    const Argument values("values", value_span, real_type(type), order);
    if (!u.empty()) u.check_size(a.rows, u.cols == a.rows ? a.rows : order, a);
    if (!vh.empty()) vh.check_size(vh.rows == a.cols ? a.cols : order, a.cols, a);
    a.check_not_null();
    check_all_apart({&values, &u, &vh});
    return instance.run(compounds::svd(a, values, u, vh.adjoint(), deflation), call);
  });
}

Index Routines::least_squares(Context& context, Type type, const AnyView& a_view, const AnyView& b_view,
                              const AnySpan& value_span, double cutoff, const CallOptions& call) {
  return in(context, [&](Instance& instance) {
    const Argument a("A", a_view, type), b("B", b_view, type);
    const Argument values("values", value_span, real_type(type), std::min(a.rows, a.cols));
    b.check_size(std::max(a.rows, a.cols), b.cols, a);
    if (std::isnan(cutoff)) refuse("the cutoff is NaN");
    a.check_not_null();
    a.check_apart_from(b);
    check_all_apart({&values, &b});
    return instance.run(compounds::least_squares(a, b, values, cutoff), call);
  });
}

}  // namespace hetero::detail
