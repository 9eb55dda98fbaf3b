// The CBLAS names, plain and as NumPy's wheels spell them, with 64-bit sizes.
#include <hetero/export.h>

#include <type_traits>

#include "front/intercept.hpp"

namespace hetero::blas {
namespace {

// CBLAS numbers each option's values consecutively from `first`.
template <int count>
char letter(int value, int first, const char (&letters)[count]) {
  return value >= first && value < first + count - 1 ? letters[value - first] : '?';
}

char layout_letter(int value) { return letter(value, 101, "RC"); }
char op_letter(int value) { return letter(value, 111, "NTC"); }
char uplo_letter(int value) { return letter(value, 121, "UL"); }
char diag_letter(int value) { return letter(value, 131, "NU"); }
char side_letter(int value) { return letter(value, 141, "LR"); }

// Real scalars come by value, and complex ones by address.
using Complex = const void*;

template <class Scalar>
const void* address_of(const Scalar& scalar) {
  if constexpr (std::is_same_v<Scalar, Complex>) {
    return scalar;
  } else {
    return &scalar;
  }
}

template <class Int, class Scalar>
Call gemm_call(char type, int layout, int op_a, int op_b, Int m, Int n, Int k, const Scalar& alpha,
               const void* a, Int lda, const void* b, Int ldb, const Scalar& beta, void* c, Int ldc) {
  return {.routine = Routine::gemm,
          .type = type,
          .cblas = true,
          .layout = layout_letter(layout),
          .op_a = op_letter(op_a),
          .op_b = op_letter(op_b),
          .m = m,
          .n = n,
          .k = k,
          .alpha = address_of(alpha),
          .a = a,
          .lda = lda,
          .b = b,
          .ldb = ldb,
          .beta = address_of(beta),
          .c = c,
          .ldc = ldc};
}

template <class Int, class Scalar>
void c_gemm(Symbol& symbol, char type, int layout, int op_a, int op_b, Int m, Int n, Int k, Scalar alpha,
            const void* a, Int lda, const void* b, Int ldb, Scalar beta, void* c, Int ldc) {
  const Call call = gemm_call(type, layout, op_a, op_b, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc);
  intercept(symbol, call, layout, op_a, op_b, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc);
}

template <class Int, class Scalar>
void c_gemm_batch(Symbol& symbol, char type, int layout, int op_a, int op_b, Int m, Int n, Int k,
                  Scalar alpha, const void* a, Int lda, Int stride_a, const void* b, Int ldb, Int stride_b,
                  Scalar beta, void* c, Int ldc, Int stride_c, Int count) {
  Call call = gemm_call(type, layout, op_a, op_b, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc);
  call.routine = Routine::gemm_batch;
  call.count = count;
  call.stride_a = stride_a;
  call.stride_b = stride_b;
  call.stride_c = stride_c;
  intercept(symbol, call, layout, op_a, op_b, m, n, k, alpha, a, lda, stride_a, b, ldb, stride_b, beta, c,
            ldc, stride_c, count);
}

template <class Int, class Scalar>
void c_rank_k(Symbol& symbol, Routine routine, char type, int layout, int uplo, int op, Int n, Int k,
              Scalar alpha, const void* a, Int lda, Scalar beta, void* c, Int ldc) {
  const Call call{.routine = routine,
                  .type = type,
                  .cblas = true,
                  .layout = layout_letter(layout),
                  .uplo = uplo_letter(uplo),
                  .op_a = op_letter(op),
                  .m = n,
                  .n = n,
                  .k = k,
                  .alpha = address_of(alpha),
                  .a = a,
                  .lda = lda,
                  .beta = address_of(beta),
                  .c = c,
                  .ldc = ldc};
  intercept(symbol, call, layout, uplo, op, n, k, alpha, a, lda, beta, c, ldc);
}

template <class Int, class Scalar>
void c_trsm(Symbol& symbol, char type, int layout, int side, int uplo, int op, int diag, Int m, Int n,
            Scalar alpha, const void* a, Int lda, void* b, Int ldb) {
  const Call call{.routine = Routine::trsm,
                  .type = type,
                  .cblas = true,
                  .layout = layout_letter(layout),
                  .side = side_letter(side),
                  .uplo = uplo_letter(uplo),
                  .op_a = op_letter(op),
                  .diag = diag_letter(diag),
                  .m = m,
                  .n = n,
                  .k = side_letter(side) == 'L' ? m : n,
                  .alpha = address_of(alpha),
                  .a = a,
                  .lda = lda,
                  .c = b,
                  .ldc = ldb};
  intercept(symbol, call, layout, side, uplo, op, diag, m, n, alpha, a, lda, b, ldb);
}

}  // namespace

#define CBLAS_GEMM(name, type, Int, Scalar)                                                              \
  HETERO_API void name(int layout, int op_a, int op_b, Int m, Int n, Int k, Scalar alpha, const void* a, \
                       Int lda, const void* b, Int ldb, Scalar beta, void* c, Int ldc) {                 \
    static constinit Symbol symbol(#name);                                                               \
    c_gemm(symbol, type, layout, op_a, op_b, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc);              \
  }

#define CBLAS_GEMM_BATCH(name, type, Int, Scalar)                                                            \
  HETERO_API void name(int layout, int op_a, int op_b, Int m, Int n, Int k, Scalar alpha, const void* a,     \
                       Int lda, Int stride_a, const void* b, Int ldb, Int stride_b, Scalar beta, void* c,    \
                       Int ldc, Int stride_c, Int count) {                                                   \
    static constinit Symbol symbol(#name);                                                                   \
    c_gemm_batch(symbol, type, layout, op_a, op_b, m, n, k, alpha, a, lda, stride_a, b, ldb, stride_b, beta, \
                 c, ldc, stride_c, count);                                                                   \
  }

#define CBLAS_RANK_K(name, routine, type, Int, Scalar)                                                   \
  HETERO_API void name(int layout, int uplo, int op, Int n, Int k, Scalar alpha, const void* a, Int lda, \
                       Scalar beta, void* c, Int ldc) {                                                  \
    static constinit Symbol symbol(#name);                                                               \
    c_rank_k(symbol, routine, type, layout, uplo, op, n, k, alpha, a, lda, beta, c, ldc);                \
  }

#define CBLAS_TRSM(name, type, Int, Scalar)                                                          \
  HETERO_API void name(int layout, int side, int uplo, int op, int diag, Int m, Int n, Scalar alpha, \
                       const void* a, Int lda, void* b, Int ldb) {                                   \
    static constinit Symbol symbol(#name);                                                           \
    c_trsm(symbol, type, layout, side, uplo, op, diag, m, n, alpha, a, lda, b, ldb);                 \
  }

// clang-format off
#define CBLAS_NAMES(prefix, suffix, Int)                                   \
  CBLAS_GEMM(prefix##sgemm##suffix, 's', Int, float)                       \
  CBLAS_GEMM(prefix##dgemm##suffix, 'd', Int, double)                      \
  CBLAS_GEMM(prefix##cgemm##suffix, 'c', Int, Complex)                     \
  CBLAS_GEMM(prefix##zgemm##suffix, 'z', Int, Complex)                     \
  CBLAS_GEMM_BATCH(prefix##sgemm_batch_strided##suffix, 's', Int, float)   \
  CBLAS_GEMM_BATCH(prefix##dgemm_batch_strided##suffix, 'd', Int, double)  \
  CBLAS_GEMM_BATCH(prefix##cgemm_batch_strided##suffix, 'c', Int, Complex) \
  CBLAS_GEMM_BATCH(prefix##zgemm_batch_strided##suffix, 'z', Int, Complex) \
  CBLAS_RANK_K(prefix##ssyrk##suffix, Routine::syrk, 's', Int, float)      \
  CBLAS_RANK_K(prefix##dsyrk##suffix, Routine::syrk, 'd', Int, double)     \
  CBLAS_RANK_K(prefix##csyrk##suffix, Routine::syrk, 'c', Int, Complex)    \
  CBLAS_RANK_K(prefix##zsyrk##suffix, Routine::syrk, 'z', Int, Complex)    \
  CBLAS_RANK_K(prefix##cherk##suffix, Routine::herk, 'c', Int, float)      \
  CBLAS_RANK_K(prefix##zherk##suffix, Routine::herk, 'z', Int, double)     \
  CBLAS_TRSM(prefix##strsm##suffix, 's', Int, float)                       \
  CBLAS_TRSM(prefix##dtrsm##suffix, 'd', Int, double)                      \
  CBLAS_TRSM(prefix##ctrsm##suffix, 'c', Int, Complex)                     \
  CBLAS_TRSM(prefix##ztrsm##suffix, 'z', Int, Complex)
// clang-format on

extern "C" {

CBLAS_NAMES(cblas_, , int)
CBLAS_NAMES(cblas_, 64_, std::int64_t)        // NumPy 1
CBLAS_NAMES(scipy_cblas_, 64_, std::int64_t)  // NumPy 2

}  // extern "C"

}  // namespace hetero::blas
