// The Fortran names, plain and as SciPy's wheels spell them.
#include <hetero/export.h>

#include <cstddef>

#include "front/intercept.hpp"

namespace hetero::blas {
namespace {

// A Fortran compiler passes each string's length after the other arguments. Callers in C often do not.
constexpr std::size_t one_letter = 1;

char upper(const char* option) {
  return *option >= 'a' && *option <= 'z' ? char(*option - 'a' + 'A') : *option;
}

void fortran_gemm(Symbol& symbol, char type, const char* op_a, const char* op_b, const int* m, const int* n,
                  const int* k, const void* alpha, const void* a, const int* lda, const void* b,
                  const int* ldb, const void* beta, void* c, const int* ldc) {
  const Call call{.routine = Routine::gemm,
                  .type = type,
                  .op_a = upper(op_a),
                  .op_b = upper(op_b),
                  .m = *m,
                  .n = *n,
                  .k = *k,
                  .alpha = alpha,
                  .a = a,
                  .lda = *lda,
                  .b = b,
                  .ldb = *ldb,
                  .beta = beta,
                  .c = c,
                  .ldc = *ldc};
  intercept(symbol, call, op_a, op_b, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc, one_letter, one_letter);
}

void fortran_rank_k(Symbol& symbol, Routine routine, char type, const char* uplo, const char* op,
                    const int* n, const int* k, const void* alpha, const void* a, const int* lda,
                    const void* beta, void* c, const int* ldc) {
  const Call call{.routine = routine,
                  .type = type,
                  .uplo = upper(uplo),
                  .op_a = upper(op),
                  .m = *n,
                  .n = *n,
                  .k = *k,
                  .alpha = alpha,
                  .a = a,
                  .lda = *lda,
                  .beta = beta,
                  .c = c,
                  .ldc = *ldc};
  intercept(symbol, call, uplo, op, n, k, alpha, a, lda, beta, c, ldc, one_letter, one_letter);
}

void fortran_trsm(Symbol& symbol, char type, const char* side, const char* uplo, const char* op,
                  const char* diag, const int* m, const int* n, const void* alpha, const void* a,
                  const int* lda, void* b, const int* ldb) {
  const Call call{.routine = Routine::trsm,
                  .type = type,
                  .side = upper(side),
                  .uplo = upper(uplo),
                  .op_a = upper(op),
                  .diag = upper(diag),
                  .m = *m,
                  .n = *n,
                  .k = upper(side) == 'L' ? *m : *n,
                  .alpha = alpha,
                  .a = a,
                  .lda = *lda,
                  .c = b,
                  .ldc = *ldb};
  intercept(symbol, call, side, uplo, op, diag, m, n, alpha, a, lda, b, ldb, one_letter, one_letter,
            one_letter, one_letter);
}

}  // namespace

#define FORTRAN_GEMM(name, type)                                                                        \
  HETERO_API void name(const char* op_a, const char* op_b, const int* m, const int* n, const int* k,    \
                       const void* alpha, const void* a, const int* lda, const void* b, const int* ldb, \
                       const void* beta, void* c, const int* ldc) {                                     \
    static constinit Symbol symbol(#name);                                                              \
    fortran_gemm(symbol, type, op_a, op_b, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc);               \
  }

#define FORTRAN_RANK_K(name, routine, type)                                                             \
  HETERO_API void name(const char* uplo, const char* op, const int* n, const int* k, const void* alpha, \
                       const void* a, const int* lda, const void* beta, void* c, const int* ldc) {      \
    static constinit Symbol symbol(#name);                                                              \
    fortran_rank_k(symbol, routine, type, uplo, op, n, k, alpha, a, lda, beta, c, ldc);                 \
  }

#define FORTRAN_TRSM(name, type)                                                                           \
  HETERO_API void name(const char* side, const char* uplo, const char* op, const char* diag, const int* m, \
                       const int* n, const void* alpha, const void* a, const int* lda, void* b,            \
                       const int* ldb) {                                                                   \
    static constinit Symbol symbol(#name);                                                                 \
    fortran_trsm(symbol, type, side, uplo, op, diag, m, n, alpha, a, lda, b, ldb);                         \
  }

// clang-format off
#define FORTRAN_NAMES(prefix)                        \
  FORTRAN_GEMM(prefix##sgemm_, 's')                  \
  FORTRAN_GEMM(prefix##dgemm_, 'd')                  \
  FORTRAN_GEMM(prefix##cgemm_, 'c')                  \
  FORTRAN_GEMM(prefix##zgemm_, 'z')                  \
  FORTRAN_RANK_K(prefix##ssyrk_, Routine::syrk, 's') \
  FORTRAN_RANK_K(prefix##dsyrk_, Routine::syrk, 'd') \
  FORTRAN_RANK_K(prefix##csyrk_, Routine::syrk, 'c') \
  FORTRAN_RANK_K(prefix##zsyrk_, Routine::syrk, 'z') \
  FORTRAN_RANK_K(prefix##cherk_, Routine::herk, 'c') \
  FORTRAN_RANK_K(prefix##zherk_, Routine::herk, 'z') \
  FORTRAN_TRSM(prefix##strsm_, 's')                  \
  FORTRAN_TRSM(prefix##dtrsm_, 'd')                  \
  FORTRAN_TRSM(prefix##ctrsm_, 'c')                  \
  FORTRAN_TRSM(prefix##ztrsm_, 'z')
// clang-format on

extern "C" {

FORTRAN_NAMES()
FORTRAN_NAMES(scipy_)

// ScaLAPACK asks this for the inner size of its local multiplies. At its own answer, 32, a device would
// spend its time sending C; at 1024 the panels are still a small part of a rank's memory.
HETERO_API int pilaenv_(const int* /*grid*/, const char* /*type*/) { return 1024; }

}  // extern "C"

}  // namespace hetero::blas
