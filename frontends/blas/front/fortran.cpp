// The Fortran names of BLAS.
#include "front/fortran.hpp"

namespace hetero::blas {
namespace {

template <class Int>
Call product_call(Routine routine, char type, Int m, Int n, Int k, const void* alpha, const void* a, Int lda,
                  const void* b, Int ldb, const void* beta, void* c, Int ldc) {
  return {.routine = routine,
          .type = type,
          .m = m,
          .n = n,
          .k = k,
          .alpha = alpha,
          .a = a,
          .lda = lda,
          .b = b,
          .ldb = ldb,
          .beta = beta,
          .c = c,
          .ldc = ldc};
}

template <class Int>
void fortran_gemm(Symbol& symbol, char type, const char* op_a, const char* op_b, const Int* m, const Int* n,
                  const Int* k, const void* alpha, const void* a, const Int* lda, const void* b,
                  const Int* ldb, const void* beta, void* c, const Int* ldc) {
  Call call = product_call(Routine::gemm, type, *m, *n, *k, alpha, a, *lda, b, *ldb, beta, c, *ldc);
  call.op_a = upper(op_a);
  call.op_b = upper(op_b);
  intercept(symbol, call, op_a, op_b, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc, one_letter, one_letter);
}

template <class Int>
void fortran_symm(Symbol& symbol, Routine routine, char type, const char* side, const char* uplo,
                  const Int* m, const Int* n, const void* alpha, const void* a, const Int* lda, const void* b,
                  const Int* ldb, const void* beta, void* c, const Int* ldc) {
  Call call = product_call(routine, type, *m, *n, upper(side) == 'L' ? *m : *n, alpha, a, *lda, b, *ldb, beta,
                           c, *ldc);
  call.side = upper(side);
  call.uplo = upper(uplo);
  intercept(symbol, call, side, uplo, m, n, alpha, a, lda, b, ldb, beta, c, ldc, one_letter, one_letter);
}

template <class Int>
void fortran_rank_k(Symbol& symbol, Routine routine, char type, const char* uplo, const char* op,
                    const Int* n, const Int* k, const void* alpha, const void* a, const Int* lda,
                    const void* beta, void* c, const Int* ldc) {
  Call call = product_call<Int>(routine, type, *n, *n, *k, alpha, a, *lda, nullptr, 0, beta, c, *ldc);
  call.uplo = upper(uplo);
  call.op_a = upper(op);
  intercept(symbol, call, uplo, op, n, k, alpha, a, lda, beta, c, ldc, one_letter, one_letter);
}

template <class Int>
void fortran_rank_2k(Symbol& symbol, Routine routine, char type, const char* uplo, const char* op,
                     const Int* n, const Int* k, const void* alpha, const void* a, const Int* lda,
                     const void* b, const Int* ldb, const void* beta, void* c, const Int* ldc) {
  Call call = product_call(routine, type, *n, *n, *k, alpha, a, *lda, b, *ldb, beta, c, *ldc);
  call.uplo = upper(uplo);
  call.op_a = call.op_b = upper(op);
  intercept(symbol, call, uplo, op, n, k, alpha, a, lda, b, ldb, beta, c, ldc, one_letter, one_letter);
}

template <class Int>
void fortran_triangular(Symbol& symbol, Routine routine, char type, const char* side, const char* uplo,
                        const char* op, const char* diag, const Int* m, const Int* n, const void* alpha,
                        const void* a, const Int* lda, void* b, const Int* ldb) {
  Call call = product_call<Int>(routine, type, *m, *n, upper(side) == 'L' ? *m : *n, alpha, a, *lda, nullptr,
                                0, nullptr, b, *ldb);
  call.side = upper(side);
  call.uplo = upper(uplo);
  call.op_a = upper(op);
  call.diag = upper(diag);
  intercept(symbol, call, side, uplo, op, diag, m, n, alpha, a, lda, b, ldb, one_letter, one_letter,
            one_letter, one_letter);
}

}  // namespace

#define FORTRAN_GEMM(name, type, Int)                                                                   \
  HETERO_API void name(const char* op_a, const char* op_b, const Int* m, const Int* n, const Int* k,    \
                       const void* alpha, const void* a, const Int* lda, const void* b, const Int* ldb, \
                       const void* beta, void* c, const Int* ldc) {                                     \
    static constinit Symbol symbol(#name);                                                              \
    fortran_gemm(symbol, type, op_a, op_b, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc);               \
  }

#define FORTRAN_SYMM(name, routine, type, Int)                                                            \
  HETERO_API void name(const char* side, const char* uplo, const Int* m, const Int* n, const void* alpha, \
                       const void* a, const Int* lda, const void* b, const Int* ldb, const void* beta,    \
                       void* c, const Int* ldc) {                                                         \
    static constinit Symbol symbol(#name);                                                                \
    fortran_symm(symbol, Routine::routine, type, side, uplo, m, n, alpha, a, lda, b, ldb, beta, c, ldc);  \
  }

#define FORTRAN_RANK_K(name, routine, type, Int)                                                        \
  HETERO_API void name(const char* uplo, const char* op, const Int* n, const Int* k, const void* alpha, \
                       const void* a, const Int* lda, const void* beta, void* c, const Int* ldc) {      \
    static constinit Symbol symbol(#name);                                                              \
    fortran_rank_k(symbol, Routine::routine, type, uplo, op, n, k, alpha, a, lda, beta, c, ldc);        \
  }

#define FORTRAN_RANK_2K(name, routine, type, Int)                                                         \
  HETERO_API void name(const char* uplo, const char* op, const Int* n, const Int* k, const void* alpha,   \
                       const void* a, const Int* lda, const void* b, const Int* ldb, const void* beta,    \
                       void* c, const Int* ldc) {                                                         \
    static constinit Symbol symbol(#name);                                                                \
    fortran_rank_2k(symbol, Routine::routine, type, uplo, op, n, k, alpha, a, lda, b, ldb, beta, c, ldc); \
  }

#define FORTRAN_TRIANGULAR(name, routine, type, Int)                                                       \
  HETERO_API void name(const char* side, const char* uplo, const char* op, const char* diag, const Int* m, \
                       const Int* n, const void* alpha, const void* a, const Int* lda, void* b,            \
                       const Int* ldb) {                                                                   \
    static constinit Symbol symbol(#name);                                                                 \
    fortran_triangular(symbol, Routine::routine, type, side, uplo, op, diag, m, n, alpha, a, lda, b, ldb); \
  }

// clang-format off
#define FORTRAN_NAMES_OF(start, suffix, type, Int)         \
  FORTRAN_GEMM(start##gemm##suffix, type, Int)             \
  FORTRAN_SYMM(start##symm##suffix, symm, type, Int)       \
  FORTRAN_RANK_K(start##syrk##suffix, syrk, type, Int)     \
  FORTRAN_RANK_2K(start##syr2k##suffix, syr2k, type, Int)  \
  FORTRAN_TRIANGULAR(start##trmm##suffix, trmm, type, Int) \
  FORTRAN_TRIANGULAR(start##trsm##suffix, trsm, type, Int)

#define FORTRAN_COMPLEX_NAMES_OF(start, suffix, type, Int) \
  FORTRAN_NAMES_OF(start, suffix, type, Int)               \
  FORTRAN_SYMM(start##hemm##suffix, hemm, type, Int)       \
  FORTRAN_RANK_K(start##herk##suffix, herk, type, Int)     \
  FORTRAN_RANK_2K(start##her2k##suffix, her2k, type, Int)

#define FORTRAN_NAMES(prefix, suffix, Int)              \
  FORTRAN_NAMES_OF(prefix##s, suffix, 's', Int)         \
  FORTRAN_NAMES_OF(prefix##d, suffix, 'd', Int)         \
  FORTRAN_COMPLEX_NAMES_OF(prefix##c, suffix, 'c', Int) \
  FORTRAN_COMPLEX_NAMES_OF(prefix##z, suffix, 'z', Int)
// clang-format on

extern "C" {

IN_EACH_FORTRAN_SPELLING(FORTRAN_NAMES)

// ScaLAPACK asks this for the inner size of its local multiplies. At its own answer, 32, a device would
// spend its time sending C; at 1024 the panels are still a small part of a rank's memory.
HETERO_API int pilaenv_(const int* /*grid*/, const char* /*type*/) { return 1024; }

}  // extern "C"

}  // namespace hetero::blas
