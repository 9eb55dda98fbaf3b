// The names of LAPACK's eigenproblems, its SVD, and least squares by that.
#include "front/lapack.hpp"

namespace hetero::blas {
namespace {

// `rest` lasts until the exported function's one statement has ended.
Call spectral(const Definition& own, Call call, void* work, Integer work_size, SpectralArguments&& rest) {
  rest.own_divide_and_conquer = own.divide_and_conquer;
  call.finds_vectors = rest.job != 'N' || rest.job_vh != 'N';
  call.spectral = &rest;
  return working(own, call, work, work_size);
}

SpectralArguments with_work(const Definition& own, SpectralArguments rest, void* integer_work,
                            Integer integer_size, void* real_work = nullptr, Integer real_size = nullptr) {
  rest.integer_work = integer_work;
  rest.real_work = real_work;
  if (integer_size != nullptr) rest.integer_work_size = own.read(integer_size);
  if (real_size != nullptr) rest.real_work_size = own.read(real_size);
  return rest;
}

// Callers may pass anything for the ranks unless they choose by them.
SpectralArguments choosing(const Definition& own, SpectralArguments rest, Integer first, Integer last) {
  if (rest.range != 'I') return rest;
  rest.first = own.read(first);
  rest.last = own.read(last);
  return rest;
}

// gesdd's O overwrites A with the larger of U and Vh.
char job_for(const char* job, bool is_the_larger) {
  return upper(job) == 'O' && !is_the_larger ? 'S' : upper(job);
}

}  // namespace

// Only the complex routines have a real work space, so `REAL` is one of these.
#define WITHOUT(...)
#define WITH(...) __VA_ARGS__

// clang-format off
#define EIGEN_NAMES(start, suffix, type, REAL)                                                                 \
  LAPACK_NAME(start##ev##suffix,                                                                               \
              (const char* job, const char* uplo, Integer n, void* a, Integer lda, void* w, void* work,        \
               Integer lwork, REAL(void* rwork,) void* info),                                                  \
              spectral(own, factoring(own, Routine::syev, type, n, n, a, lda, nullptr, info, {uplo}),          \
                       work, lwork, {.job = upper(job), .values = w}),                                         \
              job, uplo, n, a, lda, w, work, lwork, REAL(rwork,) info, one_letter, one_letter)                 \
  LAPACK_NAME(start##evd##suffix,                                                                              \
              (const char* job, const char* uplo, Integer n, void* a, Integer lda, void* w, void* work,        \
               Integer lwork, REAL(void* rwork, Integer lrwork,) void* iwork, Integer liwork, void* info),     \
              spectral(own, factoring(own, Routine::syevd, type, n, n, a, lda, nullptr, info, {uplo}),         \
                       work, lwork,                                                                            \
                       with_work(own, {.job = upper(job), .values = w}, iwork, liwork REAL(, rwork, lrwork))), \
              job, uplo, n, a, lda, w, work, lwork, REAL(rwork, lrwork,) iwork, liwork, info,                  \
              one_letter, one_letter)                                                                          \
  LAPACK_NAME(start##evr##suffix,                                                                              \
              (const char* job, const char* range, const char* uplo, Integer n, void* a, Integer lda,          \
               const void* vl, const void* vu, Integer il, Integer iu, const void* abstol, void* m, void* w,   \
               void* z, Integer ldz, void* isuppz, void* work, Integer lwork,                                  \
               REAL(void* rwork, Integer lrwork,) void* iwork, Integer liwork, void* info),                    \
              spectral(own, factoring(own, Routine::syevr, type, n, n, a, lda, nullptr, info, {uplo}),         \
                       work, lwork,                                                                            \
                       with_work(own,                                                                          \
                                 choosing(own, {.job = upper(job), .range = upper(range), .values = w,         \
                                                .u = z, .ldu = own.read(ldz), .lower = vl, .upper = vu,        \
                                                .count = m, .support = isuppz}, il, iu),                       \
                                 iwork, liwork REAL(, rwork, lrwork))),                                        \
              job, range, uplo, n, a, lda, vl, vu, il, iu, abstol, m, w, z, ldz, isuppz, work, lwork,          \
              REAL(rwork, lrwork,) iwork, liwork, info, one_letter, one_letter, one_letter)                    \
  LAPACK_NAME(start##gvd##suffix,                                                                              \
              (Integer itype, const char* job, const char* uplo, Integer n, void* a, Integer lda, void* b,     \
               Integer ldb, void* w, void* work, Integer lwork, REAL(void* rwork, Integer lrwork,)             \
               void* iwork, Integer liwork, void* info),                                                       \
              spectral(own, solving(own, Routine::sygvd, type, n, n, b, ldb, nullptr, a, lda, info, {uplo}),   \
                       work, lwork,                                                                            \
                       with_work(own, {.job = upper(job), .pencil = own.read(itype), .values = w},             \
                                 iwork, liwork REAL(, rwork, lrwork))),                                        \
              itype, job, uplo, n, a, lda, b, ldb, w, work, lwork, REAL(rwork, lrwork,) iwork, liwork, info,   \
              one_letter, one_letter)

#define SINGULAR_NAMES(start, suffix, type, REAL)                                                              \
  LAPACK_NAME(start##gesdd##suffix,                                                                            \
              (const char* job, Integer m, Integer n, void* a, Integer lda, void* s, void* u, Integer ldu,     \
               void* vt, Integer ldvt, void* work, Integer lwork, REAL(void* rwork,) void* iwork, void* info), \
              spectral(own, factoring(own, Routine::gesdd, type, m, n, a, lda, nullptr, info), work, lwork,    \
                       {.job = job_for(job, own.read(m) >= own.read(n)),                                       \
                        .job_vh = job_for(job, own.read(m) < own.read(n)), .values = s,                        \
                        .u = u, .ldu = own.read(ldu), .vh = vt, .ldvh = own.read(ldvt)}),                      \
              job, m, n, a, lda, s, u, ldu, vt, ldvt, work, lwork, REAL(rwork,) iwork, info, one_letter)       \
  LAPACK_NAME(start##gesvd##suffix,                                                                            \
              (const char* jobu, const char* jobvt, Integer m, Integer n, void* a, Integer lda, void* s,       \
               void* u, Integer ldu, void* vt, Integer ldvt, void* work, Integer lwork, REAL(void* rwork,)     \
               void* info),                                                                                    \
              spectral(own, factoring(own, Routine::gesvd, type, m, n, a, lda, nullptr, info), work, lwork,    \
                       {.job = upper(jobu), .job_vh = upper(jobvt), .values = s,                               \
                        .u = u, .ldu = own.read(ldu), .vh = vt, .ldvh = own.read(ldvt)}),                      \
              jobu, jobvt, m, n, a, lda, s, u, ldu, vt, ldvt, work, lwork, REAL(rwork,) info,                  \
              one_letter, one_letter)                                                                          \
  LAPACK_NAME(start##gelsd##suffix,                                                                            \
              (Integer m, Integer n, Integer nrhs, void* a, Integer lda, void* b, Integer ldb, void* s,        \
               const void* rcond, void* rank, void* work, Integer lwork, REAL(void* rwork,) void* iwork,       \
               void* info),                                                                                    \
              spectral(own, fitting(own, Routine::gelsd, type, "N", m, n, nrhs, a, lda, b, ldb, info),         \
                       work, lwork,                                                                            \
                       with_work(own, {.values = s, .lower = rcond, .count = rank}, iwork, nullptr             \
                                 REAL(, rwork))),                                                              \
              m, n, nrhs, a, lda, b, ldb, s, rcond, rank, work, lwork, REAL(rwork,) iwork, info)

#define SPECTRAL_NAMES(prefix, suffix)            \
  EIGEN_NAMES(prefix##ssy, suffix, 's', WITHOUT)  \
  EIGEN_NAMES(prefix##dsy, suffix, 'd', WITHOUT)  \
  EIGEN_NAMES(prefix##che, suffix, 'c', WITH)     \
  EIGEN_NAMES(prefix##zhe, suffix, 'z', WITH)     \
  SINGULAR_NAMES(prefix##s, suffix, 's', WITHOUT) \
  SINGULAR_NAMES(prefix##d, suffix, 'd', WITHOUT) \
  SINGULAR_NAMES(prefix##c, suffix, 'c', WITH)    \
  SINGULAR_NAMES(prefix##z, suffix, 'z', WITH)
// clang-format on

extern "C" {

IN_EACH_FORTRAN_SPELLING(SPECTRAL_NAMES)

}  // extern "C"

}  // namespace hetero::blas
