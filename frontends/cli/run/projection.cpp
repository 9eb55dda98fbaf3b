#include "run/projection.hpp"

#include <array>

#include "base/parallel.hpp"

namespace hetero::cli {
namespace {

// Sums term(element, column) along each row, reading the matrix in the order of its memory.
template <class T, class Term>
auto sum_rows(MatrixView<T> matrix, const Term& term) {
  using Sum = decltype(term(SumType<T>{}, 0));
  std::vector<Sum> sums(matrix.rows());
  parallel_ranges(matrix.rows(), matrix.cols(), [&](std::int64_t begin, std::int64_t end) {
    if (matrix.layout() == Layout::col_major) {
      std::vector<Sum> own(end - begin);  // threads with few rows each would otherwise share cache lines
      for (std::int64_t col = 0; col < matrix.cols(); ++col) {
        const T* const column = matrix.data() + col * matrix.ld() + begin;
        for (std::int64_t i = 0; i < end - begin; ++i) own[i] += term(SumType<T>(column[i]), col);
      }
      std::copy(own.begin(), own.end(), sums.begin() + begin);
      return;
    }
    for (std::int64_t row = begin; row < end; ++row) {
      const T* const line = matrix.data() + row * matrix.ld();
      std::array<Sum, 4> lanes{};  // one sum would wait for each addition
      std::int64_t col = 0;
      for (; col + 4 <= matrix.cols(); col += 4) {
        for (int lane = 0; lane < 4; ++lane) lanes[lane] += term(SumType<T>(line[col + lane]), col + lane);
      }
      for (; col < matrix.cols(); ++col) lanes[0] += term(SumType<T>(line[col]), col);
      sums[row] = (lanes[0] + lanes[1]) + (lanes[2] + lanes[3]);
    }
  });
  return sums;
}

}  // namespace

std::vector<Scalar> project(const Matrix& matrix, std::span<const Scalar> x, const BlockPlace& place) {
  return with_element(matrix.type, [&]<class T>(T) {
    const auto block =
        matrix.view<T>().block(place.row, place.col, place.rows.value_or(matrix.rows), std::ssize(x));
    const auto sums = sum_rows(block, [x](SumType<T> element, std::int64_t col) {
      if constexpr (std::is_floating_point_v<SumType<T>>) {
        return element * x[col].real();
      } else {
        // Written out, since operator* tests every product for NaN.
        return Scalar(element.real() * x[col].real() - element.imag() * x[col].imag(),
                      element.real() * x[col].imag() + element.imag() * x[col].real());
      }
    });
    return std::vector<Scalar>(sums.begin(), sums.end());
  });
}

std::vector<double> row_sizes(const Matrix& matrix) {
  return with_element(matrix.type, [&]<class T>(T) {
    return sum_rows(matrix.view<T>(), [](SumType<T> element, std::int64_t /*col*/) {
      if constexpr (std::is_floating_point_v<SumType<T>>) {
        return std::abs(static_cast<double>(element));
      } else {
        return std::abs(static_cast<double>(element.real())) + std::abs(element.imag());
      }
    });
  });
}

}  // namespace hetero::cli
