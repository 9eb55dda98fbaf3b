// The names of LAPACK's factorisations and solves. Its C interface, LAPACKE, calls these.
#include "front/lapack.hpp"

namespace hetero::blas {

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
