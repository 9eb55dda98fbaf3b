#include "core/direct.hpp"

#include "core/arrays.hpp"
#include "core/loops.hpp"
#include "core/redirect.hpp"
#include "engine/inside_own_blas.hpp"
#include "engine/routines.hpp"
#include "engine/server.hpp"

namespace hetero::python {
namespace {

namespace nb = nanobind;
using blas::Routine;
using detail::Routines;
using Index = std::int64_t;
using Pivots = nb::ndarray<std::int64_t, nb::ndim<1>, nb::c_contig, nb::device::cpu>;
using Values = nb::ndarray<nb::ndim<1>, nb::c_contig, nb::device::cpu>;

struct Declined : std::exception {};

Index rows_of(const Matrix& matrix) { return Index(matrix.shape(0)); }
Index cols_of(const Matrix& matrix) { return Index(matrix.shape(1)); }
Uplo uplo_of(bool lower) { return lower ? Uplo::lower : Uplo::upper; }
detail::Deflation deflation(bool is_loose) {
  return is_loose ? detail::Deflation::loose : detail::Deflation::tight;
}
std::span<std::int64_t> span_of(const Pivots& pivots) { return {pivots.data(), pivots.size()}; }
detail::AnySpan span_of(const Values& values) {
  return std::span(static_cast<std::byte*>(values.data()), values.size());
}

detail::AnyView transposed(detail::AnyView view) {
  std::swap(view.rows, view.cols);
  view.layout = view.layout == Layout::col_major ? Layout::row_major : Layout::col_major;
  return view;
}

// For a routine whose result is as large as this.
blas::Call call_for(Routine routine, const Matrix& result, Index inner_size) {
  return {.routine = routine, .m = rows_of(result), .n = cols_of(result), .k = inner_size};
}

blas::Call call_for(Routine routine, const Matrix& a) {
  return call_for(routine, a, std::min(rows_of(a), cols_of(a)));
}

// Returns what work(context, type, options) does, if anything.
template <class Work>
Index serve(blas::Call call, const Matrix& a, const Work& work) {
  const Type type = element_of(a);
  call.type = "sdcz"[int(type)];
  call.spares_copies = true;
  Index result = 0;
  bool is_declined = false;
  const auto decline = [&] { is_declined = true; };
  const auto serving = [&](blas::StartedContext& started, Report& report, bool& /*committed*/) {
    const CallOptions options{.report = &report};
    if constexpr (std::is_void_v<decltype(work(started.context, type, options))>) {
      work(started.context, type, options);
    } else {
      result = work(started.context, type, options);
    }
    return blas::device_share(report);
  };
  without_gil([&] {
    blas::Server::instance().serve(call, blas::OwnBlas::calling(decline, numpy_threads()),
                                   std::cref(serving));
  });
  if (is_declined) throw Declined();
  return result;
}

Index lu(const Matrix& a, const Matrix& factors, const Pivots& pivots) {
  return serve(call_for(Routine::getrf, a), a, [&](Context& context, Type type, const CallOptions& options) {
    return Routines::lu(context, type, view_of(factors), span_of(pivots), {view_of(a), {}}, options);
  });
}

// `op` is 1 for the transpose, and 2 for the adjoint.
void lu_solve(const Matrix& factors, const Pivots& pivots, int op, const Matrix& b, const Matrix& x) {
  serve(call_for(Routine::getrs, b, rows_of(b)), b,
        [&](Context& context, Type type, const CallOptions& options) {
          const auto turned = [&](const Matrix& matrix) {
            return op == 0 ? view_of(matrix) : transposed(view_of(matrix));
          };
          Routines::lu_solve(context, type, op == 0 ? Side::left : Side::right, view_of(factors, op == 2),
                             span_of(pivots), turned(x), {{}, turned(b)}, options);
        });
}

Index solve(const Matrix& a, const Matrix& factors, const Pivots& pivots, const Matrix& b, const Matrix& x) {
  return serve(call_for(Routine::gesv, b, rows_of(b)), a,
               [&](Context& context, Type type, const CallOptions& options) {
                 return Routines::solve(context, type, view_of(factors), span_of(pivots), view_of(x),
                                        {view_of(a), view_of(b)}, options);
               });
}

Index invert(const Matrix& a, const Matrix& inverse) {
  return serve(call_for(Routine::getri, a), a, [&](Context& context, Type type, const CallOptions& options) {
    return Routines::invert(context, type, view_of(inverse), {view_of(a), {}}, options);
  });
}

// It writes only that triangle. `a` may be `factor` itself.
Index cholesky(const Matrix& a, bool lower, const Matrix& factor) {
  return serve(call_for(Routine::potrf, a), a, [&](Context& context, Type type, const CallOptions& options) {
    return Routines::cholesky(context, type, uplo_of(lower), view_of(factor),
                              {a.data() == factor.data() ? detail::AnyView{} : view_of(a), {}}, options);
  });
}

void cholesky_solve(const Matrix& factor, bool lower, const Matrix& b, const Matrix& x) {
  serve(call_for(Routine::potrs, b, rows_of(b)), b,
        [&](Context& context, Type type, const CallOptions& options) {
          Routines::cholesky_solve(context, type, uplo_of(lower), view_of(factor), view_of(x),
                                   {{}, view_of(b)}, options);
        });
}

// This and the next two work in place.
Index cholesky_invert(const Matrix& factor, bool lower) {
  return serve(call_for(Routine::potri, factor), factor,
               [&](Context& context, Type type, const CallOptions& options) {
                 return Routines::cholesky_invert(context, type, uplo_of(lower), view_of(factor), options);
               });
}

Index ldl(const Matrix& a, bool hermitian, bool lower, const Pivots& pivots) {
  return serve(call_for(hermitian ? Routine::hetrf : Routine::sytrf, a), a,
               [&](Context& context, Type type, const CallOptions& options) {
                 return Routines::ldl(context, type, hermitian, uplo_of(lower), view_of(a), span_of(pivots),
                                      options);
               });
}

void ldl_solve(const Matrix& factors, bool hermitian, bool lower, const Pivots& pivots, const Matrix& b) {
  serve(call_for(hermitian ? Routine::hetrs : Routine::sytrs, b, rows_of(b)), b,
        [&](Context& context, Type type, const CallOptions& options) {
          Routines::ldl_solve(context, type, hermitian, uplo_of(lower), view_of(factors), span_of(pivots),
                              view_of(b), options);
        });
}

void solve_triangular(const Matrix& a, bool lower, bool unit, int op, const Matrix& b, const Matrix& x) {
  serve(call_for(Routine::trtrs, b, rows_of(b)), b,
        [&](Context& context, Type type, const CallOptions& options) {
          Routines::trsm(context, type, true, Side::left, uplo_of(lower == (op == 0)),
                         unit ? Diag::unit : Diag::non_unit, 1,
                         op == 0 ? view_of(a) : transposed(view_of(a, op == 2)), view_of(x), {{}, view_of(b)},
                         options);
        });
}

// Q may be empty. R has as many rows as the shorter side of A, and must hold zeros.
void qr(const Matrix& a, const Matrix& q, const Matrix& r) {
  serve(call_for(q.size() > 0 ? Routine::qr : Routine::geqrf, a), a,
        [&](Context& context, Type type, const CallOptions& options) {
          Routines::explicit_qr(context, type, view_of(a), view_of(q), view_of(r), options);
        });
}

// U and Vh may be empty.
Index svd(const Matrix& a, const Matrix& u, const Values& values, const Matrix& vh, bool is_loose) {
  blas::Call call = call_for(Routine::gesdd, a);
  call.finds_vectors = u.size() > 0;
  return serve(call, a, [&](Context& context, Type type, const CallOptions& options) {
    return Routines::svd(context, type, view_of(a), span_of(values), view_of(u), view_of(vh),
                         deflation(is_loose), options);
  });
}

// B becomes the solution. Returns the rank.
Index least_squares(const Matrix& a, const Matrix& b, const Values& values, double cutoff) {
  return serve(call_for(Routine::gelsd, b, Index(values.size())), a,
               [&](Context& context, Type type, const CallOptions& options) {
                 return Routines::least_squares(context, type, view_of(a), view_of(b), span_of(values),
                                                cutoff, options);
               });
}

void deflate_loosely(bool in_eigh, bool in_svd) {
  eigh_deflation = deflation(in_eigh);
  svd_deflation = deflation(in_svd);
}

nb::object unaccelerated(nb::handle function) {
  const blas::InsideOwnBlas mark;
  return function();
}

}  // namespace

void define_routines(nb::module_& module) {
  [[maybe_unused]] const nb::exception<Declined> declined(module, "Declined");
  module.def("lu", lu);
  module.def("lu_solve", lu_solve);
  module.def("solve", solve);
  module.def("invert", invert);
  module.def("cholesky", cholesky);
  module.def("cholesky_solve", cholesky_solve);
  module.def("cholesky_invert", cholesky_invert);
  module.def("ldl", ldl);
  module.def("ldl_solve", ldl_solve);
  module.def("solve_triangular", solve_triangular);
  module.def("qr", qr);
  module.def("svd", svd);
  module.def("least_squares", least_squares);
  module.def("deflate_loosely", deflate_loosely, nb::arg("eigh"), nb::arg("svd"));
  module.def("unaccelerated", unaccelerated);
}

}  // namespace hetero::python
