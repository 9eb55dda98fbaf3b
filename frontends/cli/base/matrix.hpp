// A dense matrix whose element type is chosen at run time.
#pragma once

#include <array>
#include <complex>
#include <cstdint>
#include <hetero/view.hpp>
#include <memory>
#include <string>
#include <string_view>

namespace hetero::cli {

// Holds any element exactly.
using Scalar = std::complex<double>;

inline constexpr std::array all_types{Type::f32, Type::f64, Type::c64, Type::c128, Type::f16, Type::bf16};

std::string_view type_name(Type type);
std::int64_t element_bytes(Type type);
inline bool is_complex(Type type) { return type == Type::c64 || type == Type::c128; }
inline bool is_half(Type type) { return type == Type::f16 || type == Type::bf16; }
inline bool is_double(Type type) { return type == Type::f64 || type == Type::c128; }

// That of a product's sums, and of its alpha and beta.
inline Type sum_type(Type type) { return is_half(type) ? Type::f32 : type; }
template <class T>
using SumType = std::conditional_t<Element<T>, T, float>;

// The smallest type of 32 bits or more that holds the values of both.
Type common_type(Type first, Type second);

// Calls `function` with a zero of the C++ type that `type` stands for.
template <class Function>
auto with_element(Type type, Function&& function) {
  if (type == Type::f32) return function(float{});
  if (type == Type::f64) return function(double{});
  if (type == Type::c64) return function(std::complex<float>{});
  if (type == Type::f16) return function(Half{});
  if (type == Type::bf16) return function(BFloat16{});
  return function(std::complex<double>{});
}

// A real type takes the real part.
template <class T>
T narrowed(Scalar value) {
  if constexpr (std::is_floating_point_v<SumType<T>>) {
    return T(static_cast<SumType<T>>(value.real()));
  } else {
    return static_cast<T>(value);
  }
}

// Copies share their elements, which lie without gaps.
struct Matrix {
  Type type = Type::f64;
  std::int64_t rows = 0;
  std::int64_t cols = 0;
  Layout layout = Layout::col_major;
  std::shared_ptr<void> elements{};  // read-only when it is a mapped file

  // Throws InputError if it does not fit in memory.
  static Matrix zeros(Type type, std::int64_t rows, std::int64_t cols, Layout layout = Layout::col_major);

  [[nodiscard]] std::int64_t size() const { return rows * cols; }
  [[nodiscard]] std::int64_t bytes() const { return size() * element_bytes(type); }
  [[nodiscard]] std::string shape() const;  // "2 x 3"
  [[nodiscard]] Matrix transposed() const;
  // For the first of several that lie end to end: another of them.
  [[nodiscard]] Matrix nth(std::int64_t index) const;

  template <class T>
  [[nodiscard]] T* data() const {
    return static_cast<T*>(elements.get());
  }

  template <class T>
  [[nodiscard]] MatrixView<T> view() const {
    return layout == Layout::col_major ? col_major(data<T>(), rows, cols) : row_major(data<T>(), rows, cols);
  }

  [[nodiscard]] std::int64_t index(std::int64_t row, std::int64_t col) const {
    return layout == Layout::col_major ? row + col * rows : row * cols + col;
  }

  [[nodiscard]] Scalar at(std::int64_t row, std::int64_t col) const {
    return with_element(type, [&]<class T>(T) { return Scalar(SumType<T>(data<T>()[index(row, col)])); });
  }

  void set(std::int64_t row, std::int64_t col, Scalar value) {
    with_element(type, [&]<class T>(T) { data<T>()[index(row, col)] = narrowed<T>(value); });
  }
};

double matrix_bytes(Type type, std::int64_t rows, std::int64_t cols);

void fill(Matrix& matrix, Scalar value);

// Both have one type, shape and layout.
void copy_elements(const Matrix& from, Matrix& to);

// A matrix with elements of its own.
Matrix clone(const Matrix& matrix);

// The matrix itself if it has that type. Throws InputError if an imaginary part would be dropped, or a
// finite value become infinite.
Matrix converted(const Matrix& matrix, Type type);

inline bool is_finite(Scalar value) { return std::isfinite(value.real()) && std::isfinite(value.imag()); }

}  // namespace hetero::cli
