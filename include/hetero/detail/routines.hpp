// The routines with their types erased, as the library exports them. Programs use <hetero/hetero.hpp>.
#pragma once

#include <hetero/export.h>

#include <complex>
#include <cstdint>
#include <hetero/view.hpp>
#include <optional>
#include <span>
#include <utility>

namespace hetero {
class Context;
struct CallOptions;
}  // namespace hetero

namespace hetero::detail {

struct AnySpan {
  template <class T>
  AnySpan(std::span<T> numbers) : data(numbers.data()), size(std::int64_t(numbers.size())) {}

  const void* data;
  std::int64_t size;
};

// The eigenvalues with these ranks, counted from 0; or, with bounds, those above the first and up to the
// second.
struct Subset {
  std::int64_t begin = 0;
  std::int64_t end = INT64_MAX;
  std::optional<std::pair<double, double>> bounds{};
};
// The generalised problems, by sygvd's numbers: A x = v B x, A B x = v x and B A x = v x.
enum class Pencil { ax_is_bx = 1, abx_is_x, bax_is_x };
// Within how many roundoffs divide and conquer deflates. That decides the signs of a few vectors, and
// LAPACK's releases differ in it.
enum class Deflation { tight = 8, loose = 64 };

// What Context's templates call. Each routine is a function of its own, so that a new one changes no layout.
class HETERO_API Routines {
 public:
  using Number = std::complex<double>;

  static void symm(Context& context, Type type, bool hermitian, Side side, Uplo uplo, Number alpha,
                   const AnyView& a, const AnyView& b, Number beta, const AnyView& c,
                   const CallOptions& call);
  // With a B, it is syr2k.
  static void syrk(Context& context, Type type, bool hermitian, Uplo uplo, Number alpha, const AnyView& a,
                   const AnyView* b, Number beta, const AnyView& c, const CallOptions& call);
  // Unless it `solves`, it is trmm.
  static void trsm(Context& context, Type type, bool solves, Side side, Uplo uplo, Diag diag, Number alpha,
                   const AnyView& a, const AnyView& b, const CallOptions& call);
  static std::int64_t lu(Context& context, Type type, const AnyView& a, std::span<std::int64_t> pivots,
                         const CallOptions& call);
  static void lu_solve(Context& context, Type type, Side side, const AnyView& factors,
                       std::span<const std::int64_t> pivots, const AnyView& b, const CallOptions& call);
  static std::int64_t solve(Context& context, Type type, const AnyView& a,
                            std::optional<std::span<std::int64_t>> pivots, const AnyView& b,
                            const CallOptions& call);
  static std::int64_t invert(Context& context, Type type, const AnyView& a, const CallOptions& call);
  static std::int64_t invert_factors(Context& context, Type type, const AnyView& factors,
                                     std::span<const std::int64_t> pivots, const CallOptions& call);
  static std::int64_t cholesky(Context& context, Type type, Uplo uplo, const AnyView& a,
                               const CallOptions& call);
  static void cholesky_solve(Context& context, Type type, Uplo uplo, const AnyView& factor, const AnyView& b,
                             const CallOptions& call);
  static std::int64_t cholesky_invert(Context& context, Type type, Uplo uplo, const AnyView& factor,
                                      const CallOptions& call);
  // Unless it is `hermitian`, a complex matrix is symmetric.
  static std::int64_t ldl(Context& context, Type type, bool hermitian, Uplo uplo, const AnyView& a,
                          std::span<std::int64_t> pivots, const CallOptions& call);
  static void ldl_solve(Context& context, Type type, bool hermitian, Uplo uplo, const AnyView& factors,
                        std::span<const std::int64_t> pivots, const AnyView& b, const CallOptions& call);
  static void qr(Context& context, Type type, const AnyView& a, const AnySpan& tau, const CallOptions& call);
  static void form_q(Context& context, Type type, const AnyView& factors, const AnySpan& tau,
                     const CallOptions& call);
  static void apply_q(Context& context, Type type, Side side, Op op, const AnyView& factors,
                      const AnySpan& tau, const AnyView& c, const CallOptions& call);
  // It keeps A. Q is thin, full or empty. Only the upper triangle of R is written.
  static void explicit_qr(Context& context, Type type, const AnyView& a, const AnyView& q, const AnyView& r,
                          const CallOptions& call);
  // Afterwards `subset` has the ranks that were found.
  static std::int64_t eigh(Context& context, Type type, Uplo uplo, const AnyView& a, const AnySpan& values,
                           const AnyView& vectors, Subset& subset, Deflation deflation,
                           const CallOptions& call);
  static std::int64_t generalised_eigh(Context& context, Type type, Pencil pencil, Uplo uplo,
                                       const AnyView& a, const AnyView& b, const AnySpan& values,
                                       const AnyView& vectors, Deflation deflation, const CallOptions& call);
  static std::int64_t svd(Context& context, Type type, const AnyView& a, const AnySpan& values,
                          const AnyView& u, const AnyView& vh, Deflation deflation, const CallOptions& call);
  static std::int64_t least_squares(Context& context, Type type, const AnyView& a, const AnyView& b,
                                    const AnySpan& values, double cutoff, const CallOptions& call);

  // These read what they would update from `sources`, if those have data, and keep them.
  struct Sources {
    AnyView a;
    AnyView b;
  };
  static void trsm(Context& context, Type type, bool solves, Side side, Uplo uplo, Diag diag, Number alpha,
                   const AnyView& a, const AnyView& b, const Sources& sources, const CallOptions& call);
  static std::int64_t lu(Context& context, Type type, const AnyView& a, std::span<std::int64_t> pivots,
                         const Sources& sources, const CallOptions& call);
  static void lu_solve(Context& context, Type type, Side side, const AnyView& factors,
                       std::span<const std::int64_t> pivots, const AnyView& b, const Sources& sources,
                       const CallOptions& call);
  static std::int64_t solve(Context& context, Type type, const AnyView& a,
                            std::optional<std::span<std::int64_t>> pivots, const AnyView& b,
                            const Sources& sources, const CallOptions& call);
  static std::int64_t invert(Context& context, Type type, const AnyView& a, const Sources& sources,
                             const CallOptions& call);
  static std::int64_t cholesky(Context& context, Type type, Uplo uplo, const AnyView& a,
                               const Sources& sources, const CallOptions& call);
  static void cholesky_solve(Context& context, Type type, Uplo uplo, const AnyView& factor, const AnyView& b,
                             const Sources& sources, const CallOptions& call);

  // Does what Context::prepare() does for doubles, in the background, if there is reason to expect a GPU.
  static void start_early(Context& context);
  // Waits until no driver is being loaded and no kernel built, as the process does when it exits.
  static void await_drivers();

 private:
  template <class Function>
  static auto in(Context& context, Function function);
};

}  // namespace hetero::detail
