#include "engine/routines.hpp"

#include <cstring>

#include "engine/rank_update.hpp"
#include "engine/triangular_solve.hpp"

namespace hetero::blas {
namespace {

Layout layout_of(const Call& call) { return call.layout == 'C' ? Layout::col_major : Layout::row_major; }

// op(X), which is rows x cols.
template <class T>
MatrixView<const T> operand(const Call& call, const void* data, std::int64_t ld, char op, std::int64_t rows,
                            std::int64_t cols) {
  if (op == 'N') return {static_cast<const T*>(data), rows, cols, ld, layout_of(call)};
  const MatrixView<const T> stored(static_cast<const T*>(data), cols, rows, ld, layout_of(call));
  return op == 'T' ? stored.transposed() : stored.adjoint();
}

// herk's scalars are real, and so fill only the first half.
template <class T>
T scalar(const Call& call, const void* address) {
  T value{};
  std::memcpy(static_cast<void*>(&value), address, call.routine == Routine::herk ? sizeof(T) / 2 : sizeof(T));
  return value;
}

template <class T>
void rank_update(const Call& call, Multiplier& multiplier, MatrixView<T> c) {
  const bool hermitian = call.routine == Routine::herk;
  const auto a = operand<T>(call, call.a, call.lda, call.op_a, call.n, call.k);
  LowerRankUpdate<T> update(multiplier, scalar<T>(call, call.alpha), scalar<T>(call, call.beta), hermitian);
  if (call.uplo == 'L') return update(a, c);
  // The upper triangle of C is the lower one of its transpose, for which herk's A turns into its conjugate.
  update(hermitian ? a.adjoint().transposed() : a, c.transposed());
}

template <class T>
void solve(const Call& call, Multiplier& multiplier, MatrixView<T> b) {
  const auto a = operand<T>(call, call.a, call.lda, call.op_a, call.k, call.k);
  const bool lower = (call.uplo == 'L') == (call.op_a == 'N');
  // X * A = B is the transpose of a solve from the left.
  const bool left = call.side == 'L';
  LeftSolve<T> solve_left(multiplier, lower == left, call.diag == 'U');
  solve_left(left ? a : a.transposed(), scalar<T>(call, call.alpha), left ? b : b.transposed());
}

template <class T>
void compute_as(const Call& call, Multiplier& multiplier) {
  const MatrixView<T> c(static_cast<T*>(call.c), call.m, call.n, call.ldc, layout_of(call));
  if (call.routine == Routine::trsm) return solve(call, multiplier, c);
  if (!call.is_product()) return rank_update(call, multiplier, c);
  const auto a = operand<T>(call, call.a, call.lda, call.op_a, call.m, call.k);
  const auto b = operand<T>(call, call.b, call.ldb, call.op_b, call.k, call.n);
  const T alpha = scalar<T>(call, call.alpha);
  const T beta = scalar<T>(call, call.beta);
  if (call.routine == Routine::gemm) return multiplier.gemm(alpha, a, b, beta, c);
  multiplier.gemm(alpha, batch(a, call.count, call.stride_a), batch(b, call.count, call.stride_b), beta,
                  batch(c, call.count, call.stride_c));
}

// Calls `function` with a one of the element type.
template <class Function>
void with_element(Type type, const Function& function) {
  switch (type) {
    case Type::f32: return function(1.0F);
    case Type::f64: return function(1.0);
    case Type::c64: return function(std::complex<float>(1));
    case Type::c128: return function(std::complex<double>(1));
  }
}

}  // namespace

Type element_type(const Call& call) {
  if (call.is_complex()) return call.type == 'c' ? Type::c64 : Type::c128;
  return call.type == 's' ? Type::f32 : Type::f64;
}

void compute(const Call& call, Multiplier& multiplier) {
  if (call.m == 0 || call.n == 0) return;
  with_element(element_type(call), [&]<class T>(T) { compute_as<T>(call, multiplier); });
}

Report rehearse(Context& context, Type type) {
  Report report;
  with_element(type, [&]<class T>(const T one) {
    T product{};
    context.gemm(one, col_major(&one, 1, 1), col_major(&one, 1, 1), T{}, col_major(&product, 1, 1),
                 {.report = &report});
  });
  return report;
}

}  // namespace hetero::blas
