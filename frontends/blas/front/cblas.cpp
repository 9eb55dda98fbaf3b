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

constexpr int no_op = 111;

char layout_letter(int value) { return letter(value, 101, "RC"); }
char op_letter(int value) { return letter(value, no_op, "NTC"); }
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

template <class Int, class Scalar, class Beta>
Call gemm_call(const Definition& own, char type, int layout, int op_a, int op_b, Int m, Int n, Int k,
               const Scalar& alpha, const void* a, Int lda, const void* b, Int ldb, const Beta& beta, void* c,
               Int ldc) {
  return {.routine = Routine::gemm,
          .type = type,
          .cblas = true,
          .layout = layout_letter(layout),
          .op_a = op_letter(op_a),
          .op_b = op_letter(op_b),
          .m = own.value_of(m),
          .n = own.value_of(n),
          .k = own.value_of(k),
          .alpha = address_of(alpha),
          .a = a,
          .lda = own.value_of(lda),
          .b = b,
          .ldb = own.value_of(ldb),
          .beta = address_of(beta),
          .c = c,
          .ldc = own.value_of(ldc)};
}

template <class Int, class Scalar>
void c_gemm(const Definition& own, char type, int layout, int op_a, int op_b, Int m, Int n, Int k,
            Scalar alpha, const void* a, Int lda, const void* b, Int ldb, Scalar beta, void* c, Int ldc) {
  const Call call = gemm_call(own, type, layout, op_a, op_b, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc);
  intercept(own, call, layout, op_a, op_b, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc);
}

template <class Int, class Scalar>
void c_gemm_batch(const Definition& own, char type, int layout, int op_a, int op_b, Int m, Int n, Int k,
                  Scalar alpha, const void* a, Int lda, Int stride_a, const void* b, Int ldb, Int stride_b,
                  Scalar beta, void* c, Int ldc, Int stride_c, Int count) {
  Call call = gemm_call(own, type, layout, op_a, op_b, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc);
  call.routine = Routine::gemm_batch;
  call.count = own.value_of(count);
  call.stride_a = own.value_of(stride_a);
  call.stride_b = own.value_of(stride_b);
  call.stride_c = own.value_of(stride_c);
  intercept(own, call, layout, op_a, op_b, m, n, k, alpha, a, lda, stride_a, b, ldb, stride_b, beta, c, ldc,
            stride_c, count);
}

template <class Int, class Scalar>
void c_rank_k(const Definition& own, Routine routine, char type, int layout, int uplo, int op, Int n, Int k,
              Scalar alpha, const void* a, Int lda, Scalar beta, void* c, Int ldc) {
  const Call call{.routine = routine,
                  .type = type,
                  .cblas = true,
                  .layout = layout_letter(layout),
                  .uplo = uplo_letter(uplo),
                  .op_a = op_letter(op),
                  .m = own.value_of(n),
                  .n = own.value_of(n),
                  .k = own.value_of(k),
                  .alpha = address_of(alpha),
                  .a = a,
                  .lda = own.value_of(lda),
                  .beta = address_of(beta),
                  .c = c,
                  .ldc = own.value_of(ldc)};
  intercept(own, call, layout, uplo, op, n, k, alpha, a, lda, beta, c, ldc);
}

template <class Int, class Scalar, class Beta>
void c_rank_2k(const Definition& own, Routine routine, char type, int layout, int uplo, int op, Int n, Int k,
               Scalar alpha, const void* a, Int lda, const void* b, Int ldb, Beta beta, void* c, Int ldc) {
  Call call = gemm_call(own, type, layout, op, op, n, n, k, alpha, a, lda, b, ldb, beta, c, ldc);
  call.routine = routine;
  call.uplo = uplo_letter(uplo);
  intercept(own, call, layout, uplo, op, n, k, alpha, a, lda, b, ldb, beta, c, ldc);
}

template <class Int, class Scalar>
void c_symm(const Definition& own, Routine routine, char type, int layout, int side, int uplo, Int m, Int n,
            Scalar alpha, const void* a, Int lda, const void* b, Int ldb, Scalar beta, void* c, Int ldc) {
  const Int k = side_letter(side) == 'L' ? m : n;
  Call call = gemm_call(own, type, layout, no_op, no_op, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc);
  call.routine = routine;
  call.side = side_letter(side);
  call.uplo = uplo_letter(uplo);
  intercept(own, call, layout, side, uplo, m, n, alpha, a, lda, b, ldb, beta, c, ldc);
}

template <class Int, class Scalar>
void c_triangular(const Definition& own, Routine routine, char type, int layout, int side, int uplo, int op,
                  int diag, Int m, Int n, Scalar alpha, const void* a, Int lda, void* b, Int ldb) {
  const Call call{.routine = routine,
                  .type = type,
                  .cblas = true,
                  .layout = layout_letter(layout),
                  .side = side_letter(side),
                  .uplo = uplo_letter(uplo),
                  .op_a = op_letter(op),
                  .diag = diag_letter(diag),
                  .m = own.value_of(m),
                  .n = own.value_of(n),
                  .k = own.value_of(side_letter(side) == 'L' ? m : n),
                  .alpha = address_of(alpha),
                  .a = a,
                  .lda = own.value_of(lda),
                  .c = b,
                  .ldc = own.value_of(ldb)};
  intercept(own, call, layout, side, uplo, op, diag, m, n, alpha, a, lda, b, ldb);
}

}  // namespace

#define CBLAS_GEMM(name, type, Int, Scalar)                                                              \
  HETERO_API void name(int layout, int op_a, int op_b, Int m, Int n, Int k, Scalar alpha, const void* a, \
                       Int lda, const void* b, Int ldb, Scalar beta, void* c, Int ldc) {                 \
    FIND_OWN_DEFINITION(name);                                                                           \
    c_gemm(own, type, layout, op_a, op_b, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc);                 \
  }

#define CBLAS_GEMM_BATCH(name, type, Int, Scalar)                                                            \
  HETERO_API void name(int layout, int op_a, int op_b, Int m, Int n, Int k, Scalar alpha, const void* a,     \
                       Int lda, Int stride_a, const void* b, Int ldb, Int stride_b, Scalar beta, void* c,    \
                       Int ldc, Int stride_c, Int count) {                                                   \
    FIND_OWN_DEFINITION(name);                                                                               \
    c_gemm_batch(own, type, layout, op_a, op_b, m, n, k, alpha, a, lda, stride_a, b, ldb, stride_b, beta, c, \
                 ldc, stride_c, count);                                                                      \
  }

#define CBLAS_RANK_K(name, routine, type, Int, Scalar)                                                   \
  HETERO_API void name(int layout, int uplo, int op, Int n, Int k, Scalar alpha, const void* a, Int lda, \
                       Scalar beta, void* c, Int ldc) {                                                  \
    FIND_OWN_DEFINITION(name);                                                                           \
    c_rank_k(own, routine, type, layout, uplo, op, n, k, alpha, a, lda, beta, c, ldc);                   \
  }

#define CBLAS_RANK_2K(name, routine, type, Int, Scalar, Beta)                                            \
  HETERO_API void name(int layout, int uplo, int op, Int n, Int k, Scalar alpha, const void* a, Int lda, \
                       const void* b, Int ldb, Beta beta, void* c, Int ldc) {                            \
    FIND_OWN_DEFINITION(name);                                                                           \
    c_rank_2k(own, routine, type, layout, uplo, op, n, k, alpha, a, lda, b, ldb, beta, c, ldc);          \
  }

#define CBLAS_SYMM(name, routine, type, Int, Scalar)                                                       \
  HETERO_API void name(int layout, int side, int uplo, Int m, Int n, Scalar alpha, const void* a, Int lda, \
                       const void* b, Int ldb, Scalar beta, void* c, Int ldc) {                            \
    FIND_OWN_DEFINITION(name);                                                                             \
    c_symm(own, routine, type, layout, side, uplo, m, n, alpha, a, lda, b, ldb, beta, c, ldc);             \
  }

#define CBLAS_TRIANGULAR(name, routine, type, Int, Scalar)                                           \
  HETERO_API void name(int layout, int side, int uplo, int op, int diag, Int m, Int n, Scalar alpha, \
                       const void* a, Int lda, void* b, Int ldb) {                                   \
    FIND_OWN_DEFINITION(name);                                                                       \
    c_triangular(own, routine, type, layout, side, uplo, op, diag, m, n, alpha, a, lda, b, ldb);     \
  }

// clang-format off
#define CBLAS_NAMES_OF(start, suffix, type, Int, Scalar)                         \
  CBLAS_GEMM(start##gemm##suffix, type, Int, Scalar)                             \
  CBLAS_GEMM_BATCH(start##gemm_batch_strided##suffix, type, Int, Scalar)         \
  CBLAS_SYMM(start##symm##suffix, Routine::symm, type, Int, Scalar)              \
  CBLAS_RANK_K(start##syrk##suffix, Routine::syrk, type, Int, Scalar)            \
  CBLAS_RANK_2K(start##syr2k##suffix, Routine::syr2k, type, Int, Scalar, Scalar) \
  CBLAS_TRIANGULAR(start##trmm##suffix, Routine::trmm, type, Int, Scalar)        \
  CBLAS_TRIANGULAR(start##trsm##suffix, Routine::trsm, type, Int, Scalar)

#define CBLAS_COMPLEX_NAMES_OF(start, suffix, type, Int, Real)       \
  CBLAS_NAMES_OF(start, suffix, type, Int, Complex)                  \
  CBLAS_SYMM(start##hemm##suffix, Routine::hemm, type, Int, Complex) \
  CBLAS_RANK_K(start##herk##suffix, Routine::herk, type, Int, Real)  \
  CBLAS_RANK_2K(start##her2k##suffix, Routine::her2k, type, Int, Complex, Real)

#define CBLAS_NAMES(prefix, suffix, Int)                     \
  CBLAS_NAMES_OF(prefix##s, suffix, 's', Int, float)         \
  CBLAS_NAMES_OF(prefix##d, suffix, 'd', Int, double)        \
  CBLAS_COMPLEX_NAMES_OF(prefix##c, suffix, 'c', Int, float) \
  CBLAS_COMPLEX_NAMES_OF(prefix##z, suffix, 'z', Int, double)
// clang-format on

extern "C" {

CBLAS_NAMES(cblas_, , std::intptr_t)    // whole registers, since the program's BLAS may take either width
CBLAS_NAMES(cblas_, 64_, std::int64_t)  // NumPy 1
CBLAS_NAMES(scipy_cblas_, 64_, std::int64_t)  // NumPy 2

}  // extern "C"

}  // namespace hetero::blas
