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

Call inverting(const Definition& own, char type, Integer n, void* a, Integer lda, void* pivots, void* work,
               Integer work_size, void* info) {
  Call call = factoring(own, Routine::getri, type, n, n, a, lda, pivots, info);
  call.work = work;
  call.work_size = own.read(work_size);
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
              inverting(own, type, n, a, lda, ipiv, work, lwork, info), n, a, lda, ipiv, work, lwork, info) \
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

#define LAPACK_NAMES(prefix, suffix)      \
  LAPACK_NAMES_OF(prefix##s, suffix, 's') \
  LAPACK_NAMES_OF(prefix##d, suffix, 'd') \
  LAPACK_NAMES_OF(prefix##c, suffix, 'c') \
  LAPACK_NAMES_OF(prefix##z, suffix, 'z')
// clang-format on

extern "C" {

IN_EACH_FORTRAN_SPELLING(LAPACK_NAMES)

}  // extern "C"

}  // namespace hetero::blas
