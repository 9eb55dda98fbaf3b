// The work of NumPy's generalised ufuncs, done with libhetero. A loop gets a whole stack of matrices.
#pragma once

#include <array>
#include <atomic>
#include <hetero/hetero.hpp>

#include "call.hpp"
#include "core/strided.hpp"

namespace hetero::python {

// As NumPy passes them. Sizes and steps begin with the stack's, and then follow the signature.
struct LoopArguments {
  char** data;
  const std::intptr_t* sizes;
  const std::intptr_t* steps;

  [[nodiscard]] Index count() const { return sizes[0]; }

  // `step` is the place of its first step within a matrix.
  template <class T>
  [[nodiscard]] Strided<T> matrix(int operand, Index rows, Index cols, int step) const {
    return {data[operand], rows, cols, steps[step], steps[step + 1], steps[operand]};
  }
  template <class T>
  [[nodiscard]] Strided<T> column(int operand, Index rows, int step) const {
    return {data[operand], rows, 1, steps[step], 0, steps[operand]};
  }
  template <class T>
  [[nodiscard]] T& number(int operand, Index index) const {
    return *reinterpret_cast<T*>(data[operand] + index * steps[operand]);
  }
};

struct Means {
  Context& context;
  const CallOptions& call;
  int threads;
  bool has_original;  // NumPy's own loop takes over from one that throws
};

// As numpy.linalg's ufuncs tell of a matrix that is singular, or not positive definite: its result is NaN.
enum class Verdict { fine, invalid };

struct Loop {
  // Its routine and its sizes, for routing.
  blas::Call (*describe)(const LoopArguments& arguments);
  Verdict (*run)(const LoopArguments& arguments, const Means& means);
};

// For f16, f32, f64, c64 and c128: NumPy takes the first that holds the operands. numpy.linalg computes in
// double precision, so its others are null.
using Loops = std::array<Loop, 5>;

// `make` takes a zero of the element type.
template <class Make>
constexpr Loops in_double_precision(Make make) {
  return {Loop{}, Loop{}, make(double{}), Loop{}, make(std::complex<double>{})};
}

template <class T>
inline constexpr char letter_of = "sdczhb"[int(type_of<T>)];

// Those of NumPy's own LAPACK.
inline std::atomic eigh_deflation{detail::Deflation::tight};
inline std::atomic svd_deflation{detail::Deflation::tight};

extern const Loops matmul_loops;
extern const Loops bfloat16_matmul_loops;
extern const Loops solve_loops;
extern const Loops solve_vector_loops;
extern const Loops inv_loops;
extern const Loops cholesky_lower_loops;
extern const Loops cholesky_upper_loops;
extern const Loops det_loops;
extern const Loops slogdet_loops;
extern const Loops explicit_qr_loops;
extern const Loops raw_qr_loops;
extern const Loops eigh_lower_loops;
extern const Loops eigh_upper_loops;
extern const Loops eigvalsh_lower_loops;
extern const Loops eigvalsh_upper_loops;
extern const Loops singular_value_loops;
extern const Loops thin_svd_loops;
extern const Loops full_svd_loops;
extern const Loops lstsq_loops;

}  // namespace hetero::python
