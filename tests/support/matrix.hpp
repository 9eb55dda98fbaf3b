// Matrices for tests, and the one plain multiply that every result is compared with.
#pragma once

#include <gtest/gtest.h>

#include <cstring>
#include <hetero/hetero.hpp>
#include <limits>
#include <random>
#include <vector>

namespace hetero::test {

using Index = std::int64_t;
using AllTypes = testing::Types<float, double, std::complex<float>, std::complex<double>>;

template <class T>
using RealOf = decltype(std::abs(T{}));

template <class T>
T number(double real, double imag = 0) {
  if constexpr (std::is_floating_point_v<T>) {
    return T(real);
  } else {
    return T(RealOf<T>(real), RealOf<T>(imag));
  }
}

template <class T>
inline const T not_a_number = number<T>(std::numeric_limits<double>::quiet_NaN());

template <class T>
T& stored_at(const MatrixView<T>& view, Index row, Index col) {
  return view.data()[view.layout() == Layout::col_major ? row + col * view.ld() : row * view.ld() + col];
}

template <class T>
std::complex<double> value_at(const MatrixView<T>& view, Index row, Index col) {
  const std::complex<double> value = stored_at(view, row, col);
  return view.conjugated() ? std::conj(value) : value;
}

// Whole numbers from -3 to 3, whose products are exact in any precision and any order. The gaps between
// lines hold NaN, which spoils a result if it is read, and shows if it is overwritten.
template <class T>
class Matrix {
 public:
  Matrix(Index rows, Index cols, unsigned seed, Layout layout = Layout::col_major, Index gap = 0)
      : rows_(rows),
        cols_(cols),
        layout_(layout),
        ld_(std::max<Index>(1, (layout == Layout::col_major ? rows : cols) + gap)),
        storage_(ld_ * (layout == Layout::col_major ? cols : rows), not_a_number<T>) {
    std::minstd_rand random(seed + 1);
    const auto whole = [&] { return double(random() % 7) - 3; };
    fill([&] { return number<T>(whole(), whole()); });
  }

  template <class Generator>
  void fill(Generator generator) {
    for (Index col = 0; col < cols_; ++col) {
      for (Index row = 0; row < rows_; ++row) (*this)(row, col) = generator();
    }
  }

  void fill_with_fractions(unsigned seed) {
    std::mt19937 random(seed);
    std::uniform_real_distribution<double> fraction(-1, 1);
    fill([&] { return number<T>(fraction(random), fraction(random)); });
  }

  MatrixView<T> view() { return {storage_.data(), rows_, cols_, ld_, layout_}; }
  T& operator()(Index row, Index col) { return stored_at(view(), row, col); }
  [[nodiscard]] const std::vector<T>& storage() const { return storage_; }

 private:
  Index rows_;
  Index cols_;
  Layout layout_;
  Index ld_;
  std::vector<T> storage_;
};

template <class T>
void reference_gemm(T alpha, MatrixView<T> a, MatrixView<T> b, T beta, MatrixView<T> c) {
  using Wide = std::conditional_t<std::is_floating_point_v<T>, double, std::complex<double>>;
  const auto wide = [](std::complex<double> value) { return number<Wide>(value.real(), value.imag()); };
  const Index m = c.rows();
  std::vector<Wide> left(m * a.cols());
  for (Index p = 0; p < a.cols(); ++p) {
    for (Index i = 0; i < m; ++i) left[i + p * m] = wide(value_at(a, i, p));
  }
  for (Index j = 0; j < c.cols(); ++j) {
    std::vector<Wide> sums(m);
    for (Index p = 0; p < a.cols(); ++p) {
      const Wide factor = wide(value_at(b, p, j));
      for (Index i = 0; i < m; ++i) sums[i] += left[i + p * m] * factor;
    }
    for (Index i = 0; i < m; ++i) {
      std::complex<double> value = Wide(alpha) * sums[i];
      if (beta != T{}) value += Wide(beta) * wide(value_at(c, i, j));
      stored_at(c, i, j) = number<T>(value.real(), c.conjugated() ? -value.imag() : value.imag());
    }
  }
}

// Gaps included. NaN matches NaN.
template <class T>
testing::AssertionResult same(const Matrix<T>& found, const Matrix<T>& expected, double tolerance = 0) {
  for (std::size_t at = 0; at < found.storage().size(); ++at) {
    const T x = found.storage()[at];
    const T y = expected.storage()[at];
    if (x == y || std::abs(x - y) <= tolerance || (std::isnan(std::abs(x)) && std::isnan(std::abs(y))))
      continue;
    return testing::AssertionFailure() << "stored element " << at << " is " << x << ", not " << y;
  }
  return testing::AssertionSuccess();
}

// A product with its exact answer.
template <class T>
struct Product {
  Product(Index m, Index n, Index k, T scale_product = T(1), T scale_c = T(0))
      : a(m, k, 1), b(k, n, 2), before(m, n, 3), expected(before), alpha(scale_product), beta(scale_c) {
    reference_gemm(alpha, a.view(), b.view(), beta, expected.view());
  }

  testing::AssertionResult run(Context& context, CallOptions call = {}) {
    Matrix<T> c = before;
    call.report = &report;
    context.gemm(alpha, a.view(), b.view(), beta, c.view(), call);
    return same(c, expected);
  }

  Matrix<T> a;
  Matrix<T> b;
  Matrix<T> before;
  Matrix<T> expected;
  T alpha;
  T beta;
  Report report;
};

// The Error that `function` throws, as "code: message"; or "" if it throws none.
template <class Function>
std::string error_from(Function function) {
  try {
    function();
  } catch (const Error& error) {
    constexpr std::array names{
        "",        "invalid_argument", "invalid_option", "device_not_found", "out_of_memory",
        "stopped", "build_failed",     "internal"};
    return std::string(names[int(error.code())]) + ": " + error.what();
  }
  return "";
}

}  // namespace hetero::test
