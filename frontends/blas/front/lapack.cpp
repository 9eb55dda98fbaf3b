// The names of LAPACK. Its C interface, LAPACKE, calls these.
#include <algorithm>

#include "front/fortran.hpp"

namespace hetero::blas {
namespace {

// The options are those that the routine has, in the order uplo, op, diag.
struct Letters {
  const char* uplo = "U";
  const char* op = "N";
  const char* diag = "N";
};

Call factoring(const Definition& own, Routine routine, char type, Integer m, Integer n, void* a, Integer lda,
               void* pivots, void* info, Letters options = {}) {
  return {.routine = routine,
          .type = type,
          .uplo = upper(options.uplo),
          .op_a = upper(options.op),
          .diag = upper(options.diag),
          .m = own.read(m),
          .n = own.read(n),
          .k = std::min(own.read(m), own.read(n)),
          .c = a,
          .ldc = own.read(lda),
          .wide = own.wide,
          .pivots = pivots,
          .info = info};
}

Call solving(const Definition& own, Routine routine, char type, Integer n, Integer sides, const void* a,
             Integer lda, void* pivots, void* b, Integer ldb, void* info, Letters options = {}) {
  Call call = factoring(own, routine, type, n, sides, b, ldb, pivots, info, options);
  call.k = call.m;
  call.a = a;
  call.lda = own.read(lda);
  return call;
}

Call working(const Definition& own, Call call, void* work, Integer work_size) {
  call.work = work;
  call.work_size = own.read(work_size);
  return call;
}

// Without a k, it finds the reflectors.
Call reflecting(const Definition& own, Routine routine, char type, Integer m, Integer n, Integer k, void* a,
                Integer lda, void* tau, void* info) {
  Call call = factoring(own, routine, type, m, n, a, lda, nullptr, info);
  if (k != nullptr) call.k = own.read(k);
  call.tau = tau;
  return call;
}

Call applying(const Definition& own, Call call, const char* side, const char* op, const void* a,
              Integer lda) {
  call.side = upper(side);
  call.op_b = upper(op);
  call.a = a;
  call.lda = own.read(lda);
  return call;
}

Call fitting(const Definition& own, Routine routine, char type, const char* op, Integer m, Integer n,
             Integer sides, void* a, Integer lda, void* b, Integer ldb, void* info) {
  Call call = applying(own, factoring(own, routine, type, m, n, b, ldb, nullptr, info), "L", op, a, lda);
  call.a_is_wide = call.m < call.n;
  call.m = std::max(call.m, call.n);
  call.n = own.read(sides);
  return call;
}

}  // namespace

// `parameters` is in brackets. The rest is what intercept() takes after `own`.
#define LAPACK_NAME(name, parameters, ...) \
  HETERO_API void name parameters {        \
    FIND_OWN_DEFINITION(name);             \
    intercept(own, __VA_ARGS__);           \
  }

// clang-format off
#define LAPACK_NAMES_OF(start, suffix, type)                                                                \
  LAPACK_NAME(start##getrf##suffix, (Integer m, Integer n, void* a, Integer lda, void* ipiv, void* info),   \
              factoring(own, Routine::getrf, type, m, n, a, lda, ipiv, info), m, n, a, lda, ipiv, info)     \
  LAPACK_NAME(start##getrs##suffix,                                                                         \
              (const char* op, Integer n, Integer nrhs, const void* a, Integer lda, void* ipiv,             \
               void* b, Integer ldb, void* info),                                                           \
              solving(own, Routine::getrs, type, n, nrhs, a, lda, ipiv, b, ldb, info, {.op = op}),          \
              op, n, nrhs, a, lda, ipiv, b, ldb, info, one_letter)                                          \
  LAPACK_NAME(start##getri##suffix,                                                                         \
              (Integer n, void* a, Integer lda, void* ipiv, void* work, Integer lwork, void* info),         \
              working(own, factoring(own, Routine::getri, type, n, n, a, lda, ipiv, info), work, lwork),    \
              n, a, lda, ipiv, work, lwork, info)                                                           \
  LAPACK_NAME(start##gesv##suffix,                                                                          \
              (Integer n, Integer nrhs, void* a, Integer lda, void* ipiv, void* b, Integer ldb,             \
               void* info),                                                                                 \
              solving(own, Routine::gesv, type, n, nrhs, a, lda, ipiv, b, ldb, info),                       \
              n, nrhs, a, lda, ipiv, b, ldb, info)                                                          \
  LAPACK_ON_TRIANGLE(start##potrf##suffix, Routine::potrf, type)                                            \
  LAPACK_ON_TRIANGLE(start##potri##suffix, Routine::potri, type)                                            \
  LAPACK_POSITIVE_SOLVE(start##potrs##suffix, Routine::potrs, type)                                         \
  LAPACK_POSITIVE_SOLVE(start##posv##suffix, Routine::posv, type)                                           \
  LAPACK_NAME(start##trtrs##suffix,                                                                         \
              (const char* uplo, const char* op, const char* diag, Integer n, Integer nrhs,                 \
               const void* a, Integer lda, void* b, Integer ldb, void* info),                               \
              solving(own, Routine::trtrs, type, n, nrhs, a, lda, nullptr, b, ldb, info, {uplo, op, diag}), \
              uplo, op, diag, n, nrhs, a, lda, b, ldb, info, one_letter, one_letter, one_letter)

#define LAPACK_ON_TRIANGLE(name, routine, type)                                      \
  LAPACK_NAME(name, (const char* uplo, Integer n, void* a, Integer lda, void* info), \
              factoring(own, routine, type, n, n, a, lda, nullptr, info, {uplo}),    \
              uplo, n, a, lda, info, one_letter)

#define LAPACK_POSITIVE_SOLVE(name, routine, type)                                         \
  LAPACK_NAME(name,                                                                        \
              (const char* uplo, Integer n, Integer nrhs, void* a, Integer lda, void* b,   \
               Integer ldb, void* info),                                                   \
              solving(own, routine, type, n, nrhs, a, lda, nullptr, b, ldb, info, {uplo}), \
              uplo, n, nrhs, a, lda, b, ldb, info, one_letter)

#define LAPACK_INDEFINITE(start, suffix, type, kind)                                                      \
  LAPACK_NAME(start##kind##trf##suffix,                                                                   \
              (const char* uplo, Integer n, void* a, Integer lda, void* ipiv, void* work, Integer lwork,  \
               void* info),                                                                               \
              working(own, factoring(own, Routine::kind##trf, type, n, n, a, lda, ipiv, info, {uplo}),    \
                      work, lwork),                                                                       \
              uplo, n, a, lda, ipiv, work, lwork, info, one_letter)                                       \
  LAPACK_NAME(start##kind##trs##suffix,                                                                   \
              (const char* uplo, Integer n, Integer nrhs, const void* a, Integer lda, void* ipiv,         \
               void* b, Integer ldb, void* info),                                                         \
              solving(own, Routine::kind##trs, type, n, nrhs, a, lda, ipiv, b, ldb, info, {uplo}),        \
              uplo, n, nrhs, a, lda, ipiv, b, ldb, info, one_letter)                                      \
  LAPACK_NAME(start##kind##sv##suffix,                                                                    \
              (const char* uplo, Integer n, Integer nrhs, void* a, Integer lda, void* ipiv, void* b,      \
               Integer ldb, void* work, Integer lwork, void* info),                                       \
              working(own,                                                                                \
                      solving(own, Routine::kind##sv, type, n, nrhs, a, lda, ipiv, b, ldb, info, {uplo}), \
                      work, lwork),                                                                       \
              uplo, n, nrhs, a, lda, ipiv, b, ldb, work, lwork, info, one_letter)

// `form` and `apply` are the names for this type.
#define LAPACK_ORTHOGONAL(start, suffix, type, form, apply)                                                 \
  LAPACK_NAME(start##geqrf##suffix,                                                                         \
              (Integer m, Integer n, void* a, Integer lda, void* tau, void* work, Integer lwork,            \
               void* info),                                                                                 \
              working(own, reflecting(own, Routine::geqrf, type, m, n, nullptr, a, lda, tau, info),         \
                      work, lwork),                                                                         \
              m, n, a, lda, tau, work, lwork, info)                                                         \
  LAPACK_NAME(start##form##suffix,                                                                          \
              (Integer m, Integer n, Integer k, void* a, Integer lda, void* tau, void* work,                \
               Integer lwork, void* info),                                                                  \
              working(own, reflecting(own, Routine::orgqr, type, m, n, k, a, lda, tau, info), work, lwork), \
              m, n, k, a, lda, tau, work, lwork, info)                                                      \
  LAPACK_NAME(start##apply##suffix,                                                                         \
              (const char* side, const char* op, Integer m, Integer n, Integer k, void* a, Integer lda,     \
               void* tau, void* c, Integer ldc, void* work, Integer lwork, void* info),                     \
              working(own,                                                                                  \
                      applying(own, reflecting(own, Routine::ormqr, type, m, n, k, c, ldc, tau, info),      \
                               side, op, a, lda),                                                           \
                      work, lwork),                                                                         \
              side, op, m, n, k, a, lda, tau, c, ldc, work, lwork, info, one_letter, one_letter)            \
  LAPACK_NAME(start##gels##suffix,                                                                          \
              (const char* op, Integer m, Integer n, Integer nrhs, void* a, Integer lda, void* b,           \
               Integer ldb, void* work, Integer lwork, void* info),                                         \
              working(own, fitting(own, Routine::gels, type, op, m, n, nrhs, a, lda, b, ldb, info),         \
                      work, lwork),                                                                         \
              op, m, n, nrhs, a, lda, b, ldb, work, lwork, info, one_letter)

#define LAPACK_REAL(start, suffix, type)     \
  LAPACK_NAMES_OF(start, suffix, type)       \
  LAPACK_INDEFINITE(start, suffix, type, sy) \
  LAPACK_ORTHOGONAL(start, suffix, type, orgqr, ormqr)

#define LAPACK_COMPLEX(start, suffix, type)  \
  LAPACK_NAMES_OF(start, suffix, type)       \
  LAPACK_INDEFINITE(start, suffix, type, sy) \
  LAPACK_INDEFINITE(start, suffix, type, he) \
  LAPACK_ORTHOGONAL(start, suffix, type, ungqr, unmqr)

#define LAPACK_NAMES(prefix, suffix)     \
  LAPACK_REAL(prefix##s, suffix, 's')    \
  LAPACK_REAL(prefix##d, suffix, 'd')    \
  LAPACK_COMPLEX(prefix##c, suffix, 'c') \
  LAPACK_COMPLEX(prefix##z, suffix, 'z')
// clang-format on

extern "C" {

IN_EACH_FORTRAN_SPELLING(LAPACK_NAMES)

}  // extern "C"

}  // namespace hetero::blas
