// What is computed: C = op(A) * op(B), all column-major; or a batch of such, end to end; or another routine.
#pragma once

#include <complex>
#include <cstddef>
#include <cstdint>
#include <hetero/view.hpp>
#include <string>
#include <string_view>

namespace bench {

// Calls `function` with a zero of the element type, which is not a 16-bit one.
template <class Function>
decltype(auto) with_element(hetero::Type type, Function&& function) {
  switch (type) {
    case hetero::Type::f32: return function(float{});
    case hetero::Type::f64: return function(double{});
    case hetero::Type::c64: return function(std::complex<float>{});
    default: return function(std::complex<double>{});
  }
}

// The same for every type.
template <class Function>
decltype(auto) with_any_element(hetero::Type type, Function&& function) {
  if (type == hetero::Type::f16) return function(hetero::Half{});
  if (type == hetero::Type::bf16) return function(hetero::BFloat16{});
  return with_element(type, function);
}

// That of a product's sums, and of its alpha and beta.
template <class T>
using SumType = std::conditional_t<hetero::Element<T>, T, float>;

// What A and B hold. `scaled` is A * D and inverse(D) * B for uniform ones, with powers of two from the whole
// range of exponents in D. The product is the same, but no emulated entry can be proved.
enum class Data { uniform, normal, scaled };

// Symmetric and triangular matrices are lower ones, and stand on the left. `solve` is lu and lu_solve.
enum class Routine { gemm, symm, syrk, syr2k, trmm, trsm, lu, solve, invert, cholesky };

struct Product {
  hetero::Type type = hetero::Type::f64;
  int m = 0;  // the peers count in int
  int n = 0;
  int k = 0;
  bool transpose_a = false;
  bool transpose_b = false;
  int count = 1;
  Routine routine = Routine::gemm;
  Data data = Data::uniform;

  [[nodiscard]] int lda() const { return transpose_a ? k : m; }
  [[nodiscard]] int ldb() const { return transpose_b ? n : k; }
  [[nodiscard]] bool is_complex() const { return type == hetero::Type::c64 || type == hetero::Type::c128; }
  [[nodiscard]] bool is_single() const { return type == hetero::Type::f32 || type == hetero::Type::c64; }
  [[nodiscard]] bool is_half() const { return type == hetero::Type::f16 || type == hetero::Type::bf16; }
  [[nodiscard]] std::size_t element_bytes() const {
    return with_any_element(type, [](auto element) { return sizeof element; });
  }
  [[nodiscard]] std::size_t a_bytes() const { return element_bytes() * m * k * count; }
  [[nodiscard]] std::size_t b_bytes() const {
    return routine == Routine::syrk ? 0 : element_bytes() * k * n * count;
  }
  [[nodiscard]] std::size_t c_bytes() const { return element_bytes() * m * n * count; }
  [[nodiscard]] std::size_t bytes() const { return a_bytes() + b_bytes() + c_bytes(); }
  [[nodiscard]] double gflop() const;
  [[nodiscard]] std::string name() const;

  template <class T>
  [[nodiscard]] hetero::MatrixView<const T> view_a(const void* memory, std::int64_t index = 0) const {
    const T* first = static_cast<const T*>(memory) + index * m * k;
    return transpose_a ? hetero::row_major(first, m, k) : hetero::col_major(first, m, k);
  }

  template <class T>
  [[nodiscard]] hetero::MatrixView<const T> view_b(const void* memory, std::int64_t index = 0) const {
    const T* first = static_cast<const T*>(memory) + index * k * n;
    return transpose_b ? hetero::row_major(first, k, n) : hetero::col_major(first, k, n);
  }

  template <class T>
  [[nodiscard]] hetero::MatrixView<T> view_c(void* memory, std::int64_t index = 0) const {
    return hetero::col_major(static_cast<T*>(memory) + index * m * n, m, n);
  }
};

// `shape` is N or MxNxK. It may begin with a count, as in 8of64, and end in :nn, :tn, :nt or :tt.
// Throws std::invalid_argument.
Product parse_product(std::string_view type, const std::string& shape);

// The same product for another routine. Throws std::invalid_argument if its type or shape does not fit.
Product with_routine(Product product, std::string_view routine);

// The same product on other data. Throws std::invalid_argument if its type or routine does not fit.
Product with_data(Product product, std::string_view data);

}  // namespace bench
