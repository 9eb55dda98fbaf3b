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

template <class Int>
Call factoring(Routine routine, char type, Int m, Int n, void* a, Int lda, Int* pivots, Int* info,
               Letters options = {}) {
  return {.routine = routine,
          .type = type,
          .uplo = upper(options.uplo),
          .op_a = upper(options.op),
          .diag = upper(options.diag),
          .m = m,
          .n = n,
          .k = std::min(m, n),
          .c = a,
          .ldc = lda,
          .wide = sizeof(Int) == 8,
          .pivots = pivots,
          .info = info};
}

template <class Int>
Call solving(Routine routine, char type, Int n, Int sides, const void* a, Int lda, Int* pivots, void* b,
             Int ldb, Int* info, Letters options = {}) {
  Call call = factoring(routine, type, n, sides, b, ldb, pivots, info, options);
  call.k = n;
  call.a = a;
  call.lda = lda;
  return call;
}

template <class Int>
Call inverting(char type, Int n, void* a, Int lda, Int* pivots, void* work, Int work_size, Int* info) {
  Call call = factoring(Routine::getri, type, n, n, a, lda, pivots, info);
  call.work = work;
  call.work_size = work_size;
  return call;
}

}  // namespace

// `parameters` is in brackets. The rest is what intercept() takes after the symbol.
#define LAPACK_NAME(name, parameters, ...) \
  HETERO_API void name parameters {        \
    static constinit Symbol symbol(#name); \
    intercept(symbol, __VA_ARGS__);        \
  }

// NOLINTBEGIN(bugprone-macro-parentheses): Int is a type
// clang-format off
#define LAPACK_NAMES_OF(start, suffix, type, Int)                                                              \
  LAPACK_NAME(start##getrf##suffix, (const Int* m, const Int* n, void* a, const Int* lda, Int* ipiv, Int* info), \
              factoring(Routine::getrf, type, *m, *n, a, *lda, ipiv, info), m, n, a, lda, ipiv, info)          \
  LAPACK_NAME(start##getrs##suffix,                                                                            \
              (const char* op, const Int* n, const Int* nrhs, const void* a, const Int* lda, Int* ipiv,        \
               void* b, const Int* ldb, Int* info),                                                            \
              solving(Routine::getrs, type, *n, *nrhs, a, *lda, ipiv, b, *ldb, info, {.op = op}),              \
              op, n, nrhs, a, lda, ipiv, b, ldb, info, one_letter)                                             \
  LAPACK_NAME(start##getri##suffix,                                                                            \
              (const Int* n, void* a, const Int* lda, Int* ipiv, void* work, const Int* lwork, Int* info),     \
              inverting(type, *n, a, *lda, ipiv, work, *lwork, info), n, a, lda, ipiv, work, lwork, info)      \
  LAPACK_NAME(start##gesv##suffix,                                                                             \
              (const Int* n, const Int* nrhs, void* a, const Int* lda, Int* ipiv, void* b, const Int* ldb,     \
               Int* info),                                                                                     \
              solving(Routine::gesv, type, *n, *nrhs, a, *lda, ipiv, b, *ldb, info),                           \
              n, nrhs, a, lda, ipiv, b, ldb, info)                                                             \
  LAPACK_NAME(start##potrf##suffix, (const char* uplo, const Int* n, void* a, const Int* lda, Int* info),      \
              factoring<Int>(Routine::potrf, type, *n, *n, a, *lda, nullptr, info, {uplo}),                    \
              uplo, n, a, lda, info, one_letter)                                                               \
  LAPACK_POSITIVE_SOLVE(start##potrs##suffix, Routine::potrs, type, Int)                                       \
  LAPACK_POSITIVE_SOLVE(start##posv##suffix, Routine::posv, type, Int)                                         \
  LAPACK_NAME(start##trtrs##suffix,                                                                            \
              (const char* uplo, const char* op, const char* diag, const Int* n, const Int* nrhs,              \
               const void* a, const Int* lda, void* b, const Int* ldb, Int* info),                             \
              solving<Int>(Routine::trtrs, type, *n, *nrhs, a, *lda, nullptr, b, *ldb, info, {uplo, op, diag}), \
              uplo, op, diag, n, nrhs, a, lda, b, ldb, info, one_letter, one_letter, one_letter)

#define LAPACK_POSITIVE_SOLVE(name, routine, type, Int)                                                        \
  LAPACK_NAME(name,                                                                                            \
              (const char* uplo, const Int* n, const Int* nrhs, void* a, const Int* lda, void* b,              \
               const Int* ldb, Int* info),                                                                     \
              solving<Int>(routine, type, *n, *nrhs, a, *lda, nullptr, b, *ldb, info, {uplo}),                 \
              uplo, n, nrhs, a, lda, b, ldb, info, one_letter)

#define LAPACK_NAMES(prefix, suffix, Int)      \
  LAPACK_NAMES_OF(prefix##s, suffix, 's', Int) \
  LAPACK_NAMES_OF(prefix##d, suffix, 'd', Int) \
  LAPACK_NAMES_OF(prefix##c, suffix, 'c', Int) \
  LAPACK_NAMES_OF(prefix##z, suffix, 'z', Int)
// clang-format on
// NOLINTEND(bugprone-macro-parentheses)

extern "C" {

IN_EACH_FORTRAN_SPELLING(LAPACK_NAMES)

}  // extern "C"

}  // namespace hetero::blas
