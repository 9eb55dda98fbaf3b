#include "base/matrix.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <new>

#include "base/errors.hpp"
#include "base/memory.hpp"
#include "base/parallel.hpp"

namespace hetero::cli {

std::string_view type_name(Type type) {
  constexpr std::array names{"f32", "f64", "c64", "c128", "f16", "bf16"};
  return names.at(static_cast<std::size_t>(type));
}

std::int64_t element_bytes(Type type) {
  return with_element(type, [](auto element) { return static_cast<std::int64_t>(sizeof element); });
}

Type common_type(Type first, Type second) {
  const bool single = !is_double(first) && !is_double(second);
  if (is_complex(first) || is_complex(second)) return single ? Type::c64 : Type::c128;
  return single ? Type::f32 : Type::f64;
}

double matrix_bytes(Type type, std::int64_t rows, std::int64_t cols) {
  return static_cast<double>(rows) * static_cast<double>(cols) * static_cast<double>(element_bytes(type));
}

Matrix Matrix::zeros(Type type, std::int64_t rows, std::int64_t cols, Layout layout) {
  constexpr double always_fits = 1 << 20;  // asking the system costs more than a small matrix does
  Matrix matrix{type, rows, cols, layout};
  if (const double bytes = matrix_bytes(type, rows, cols); bytes > always_fits) {
    require_memory(fmt::format("a {} matrix of {}", matrix.shape(), type_name(type)), bytes);
  }
  void* const memory = std::calloc(std::max<std::int64_t>(matrix.bytes(), 1), 1);
  if (memory == nullptr) throw std::bad_alloc();
  matrix.elements.reset(memory, [](void* start) { std::free(start); });
  return matrix;
}

std::string Matrix::shape() const { return fmt::format("{} x {}", rows, cols); }

Matrix Matrix::transposed() const {
  return {type, cols, rows, layout == Layout::col_major ? Layout::row_major : Layout::col_major, elements};
}

Matrix Matrix::nth(std::int64_t index) const {
  return {type, rows, cols, layout, {elements, static_cast<std::byte*>(elements.get()) + index * bytes()}};
}

void fill(Matrix& matrix, Scalar value) {
  parallel_ranges(matrix.size(), 1, [&](std::int64_t begin, std::int64_t end) {
    with_element(matrix.type,
                 [&]<class T>(T) { std::fill_n(matrix.data<T>() + begin, end - begin, narrowed<T>(value)); });
  });
}

void copy_elements(const Matrix& from, Matrix& to) {
  parallel_ranges(from.bytes(), 1, [&](std::int64_t begin, std::int64_t end) {
    std::copy_n(static_cast<const char*>(from.elements.get()) + begin, end - begin,
                static_cast<char*>(to.elements.get()) + begin);
  });
}

Matrix clone(const Matrix& matrix) {
  Matrix copy = Matrix::zeros(matrix.type, matrix.rows, matrix.cols, matrix.layout);
  copy_elements(matrix, copy);
  return copy;
}

Matrix converted(const Matrix& matrix, Type type) {
  if (matrix.type == type) return matrix;
  Matrix result = Matrix::zeros(type, matrix.rows, matrix.cols, matrix.layout);
  const bool by_columns = matrix.layout == Layout::col_major;
  for (std::int64_t index = 0; index < matrix.size(); ++index) {
    const std::int64_t row = by_columns ? index % matrix.rows : index / matrix.cols;
    const std::int64_t col = by_columns ? index / matrix.rows : index % matrix.cols;
    const Scalar value = matrix.at(row, col);
    result.set(row, col, value);
    const bool loses_imaginary = !is_complex(type) && value.imag() != 0;
    if (loses_imaginary || (is_finite(value) && !is_finite(result.at(row, col)))) {
      throw InputError(fmt::format("{} cannot hold the {} value in row {}, column {}; leave out --type",
                                   type_name(type), loses_imaginary ? "complex" : "large", row + 1, col + 1));
    }
  }
  return result;
}

}  // namespace hetero::cli
