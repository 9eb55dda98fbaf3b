// The routines that are built on reflectors: checks their arguments, and brings each into the one form in
// which it is written.
#include "api/arguments.hpp"

namespace hetero::detail {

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

}  // namespace hetero::detail
