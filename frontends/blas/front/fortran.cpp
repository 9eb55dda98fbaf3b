// The Fortran names of BLAS.
#include "front/fortran.hpp"

namespace hetero::blas {
namespace {

Call product_call(const Definition& own, Routine routine, char type, Integer m, Integer n, Integer k,
                  const void* alpha, const void* a, Integer lda, const void* b, Integer ldb, const void* beta,
                  void* c, Integer ldc) {
  return {.routine = routine,
          .type = type,
          .m = own.read(m),
          .n = own.read(n),
          .k = own.read(k),
          .alpha = alpha,
          .a = a,
          .lda = own.read(lda),
          .b = b,
          .ldb = ldb != nullptr ? own.read(ldb) : 0,
          .beta = beta,
          .c = c,
          .ldc = own.read(ldc),
          .wide = own.wide};
}

void fortran_gemm(const Definition& own, char type, const char* op_a, const char* op_b, Integer m, Integer n,
                  Integer k, const void* alpha, const void* a, Integer lda, const void* b, Integer ldb,
                  const void* beta, void* c, Integer ldc) {
  Call call = product_call(own, Routine::gemm, type, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc);
  call.op_a = upper(op_a);
  call.op_b = upper(op_b);
  intercept(own, call, op_a, op_b, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc, one_letter, one_letter);
}

void fortran_symm(const Definition& own, Routine routine, char type, const char* side, const char* uplo,
                  Integer m, Integer n, const void* alpha, const void* a, Integer lda, const void* b,
                  Integer ldb, const void* beta, void* c, Integer ldc) {
  Call call =
      product_call(own, routine, type, m, n, upper(side) == 'L' ? m : n, alpha, a, lda, b, ldb, beta, c, ldc);
  call.side = upper(side);
  call.uplo = upper(uplo);
  intercept(own, call, side, uplo, m, n, alpha, a, lda, b, ldb, beta, c, ldc, one_letter, one_letter);
}

void fortran_rank_k(const Definition& own, Routine routine, char type, const char* uplo, const char* op,
                    Integer n, Integer k, const void* alpha, const void* a, Integer lda, const void* beta,
                    void* c, Integer ldc) {
  Call call = product_call(own, routine, type, n, n, k, alpha, a, lda, nullptr, nullptr, beta, c, ldc);
  call.uplo = upper(uplo);
  call.op_a = upper(op);
  intercept(own, call, uplo, op, n, k, alpha, a, lda, beta, c, ldc, one_letter, one_letter);
}

void fortran_rank_2k(const Definition& own, Routine routine, char type, const char* uplo, const char* op,
                     Integer n, Integer k, const void* alpha, const void* a, Integer lda, const void* b,
                     Integer ldb, const void* beta, void* c, Integer ldc) {
  Call call = product_call(own, routine, type, n, n, k, alpha, a, lda, b, ldb, beta, c, ldc);
  call.uplo = upper(uplo);
  call.op_a = call.op_b = upper(op);
  intercept(own, call, uplo, op, n, k, alpha, a, lda, b, ldb, beta, c, ldc, one_letter, one_letter);
}

void fortran_triangular(const Definition& own, Routine routine, char type, const char* side, const char* uplo,
                        const char* op, const char* diag, Integer m, Integer n, const void* alpha,
                        const void* a, Integer lda, void* b, Integer ldb) {
  Call call = product_call(own, routine, type, m, n, upper(side) == 'L' ? m : n, alpha, a, lda, nullptr,
                           nullptr, nullptr, b, ldb);
  call.side = upper(side);
  call.uplo = upper(uplo);
  call.op_a = upper(op);
  call.diag = upper(diag);
  intercept(own, call, side, uplo, op, diag, m, n, alpha, a, lda, b, ldb, one_letter, one_letter, one_letter,
            one_letter);
}

}  // namespace

#define FORTRAN_GEMM(name, type)                                                                  \
  HETERO_API void name(const char* op_a, const char* op_b, Integer m, Integer n, Integer k,       \
                       const void* alpha, const void* a, Integer lda, const void* b, Integer ldb, \
                       const void* beta, void* c, Integer ldc) {                                  \
    FIND_OWN_DEFINITION(name);                                                                    \
    fortran_gemm(own, type, op_a, op_b, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc);            \
  }

#define FORTRAN_SYMM(name, routine, type)                                                                 \
  HETERO_API void name(const char* side, const char* uplo, Integer m, Integer n, const void* alpha,       \
                       const void* a, Integer lda, const void* b, Integer ldb, const void* beta, void* c, \
                       Integer ldc) {                                                                     \
    FIND_OWN_DEFINITION(name);                                                                            \
    fortran_symm(own, Routine::routine, type, side, uplo, m, n, alpha, a, lda, b, ldb, beta, c, ldc);     \
  }

#define FORTRAN_RANK_K(name, routine, type)                                                       \
  HETERO_API void name(const char* uplo, const char* op, Integer n, Integer k, const void* alpha, \
                       const void* a, Integer lda, const void* beta, void* c, Integer ldc) {      \
    FIND_OWN_DEFINITION(name);                                                                    \
    fortran_rank_k(own, Routine::routine, type, uplo, op, n, k, alpha, a, lda, beta, c, ldc);     \
  }

#define FORTRAN_RANK_2K(name, routine, type)                                                              \
  HETERO_API void name(const char* uplo, const char* op, Integer n, Integer k, const void* alpha,         \
                       const void* a, Integer lda, const void* b, Integer ldb, const void* beta, void* c, \
                       Integer ldc) {                                                                     \
    FIND_OWN_DEFINITION(name);                                                                            \
    fortran_rank_2k(own, Routine::routine, type, uplo, op, n, k, alpha, a, lda, b, ldb, beta, c, ldc);    \
  }

#define FORTRAN_TRIANGULAR(name, routine, type)                                                          \
  HETERO_API void name(const char* side, const char* uplo, const char* op, const char* diag, Integer m,  \
                       Integer n, const void* alpha, const void* a, Integer lda, void* b, Integer ldb) { \
    FIND_OWN_DEFINITION(name);                                                                           \
    fortran_triangular(own, Routine::routine, type, side, uplo, op, diag, m, n, alpha, a, lda, b, ldb);  \
  }

// clang-format off
#define FORTRAN_NAMES_OF(start, suffix, type)         \
  FORTRAN_GEMM(start##gemm##suffix, type)             \
  FORTRAN_SYMM(start##symm##suffix, symm, type)       \
  FORTRAN_RANK_K(start##syrk##suffix, syrk, type)     \
  FORTRAN_RANK_2K(start##syr2k##suffix, syr2k, type)  \
  FORTRAN_TRIANGULAR(start##trmm##suffix, trmm, type) \
  FORTRAN_TRIANGULAR(start##trsm##suffix, trsm, type)

#define FORTRAN_COMPLEX_NAMES_OF(start, suffix, type) \
  FORTRAN_NAMES_OF(start, suffix, type)               \
  FORTRAN_SYMM(start##hemm##suffix, hemm, type)       \
  FORTRAN_RANK_K(start##herk##suffix, herk, type)     \
  FORTRAN_RANK_2K(start##her2k##suffix, her2k, type)

#define FORTRAN_NAMES(prefix, suffix)              \
  FORTRAN_NAMES_OF(prefix##s, suffix, 's')         \
  FORTRAN_NAMES_OF(prefix##d, suffix, 'd')         \
  FORTRAN_COMPLEX_NAMES_OF(prefix##c, suffix, 'c') \
  FORTRAN_COMPLEX_NAMES_OF(prefix##z, suffix, 'z')
// clang-format on

extern "C" {

IN_EACH_FORTRAN_SPELLING(FORTRAN_NAMES)

// ScaLAPACK asks this for the inner size of its local multiplies. At its own answer, 32, a device would
// spend its time sending C; at 1024 the panels are still a small part of a rank's memory.
HETERO_API std::intptr_t pilaenv_(Integer /*grid*/, const char* /*type*/) { return 1024; }

}  // extern "C"

}  // namespace hetero::blas
