#include "operands.hpp"

#include <fmt/core.h>
#include <tbb/parallel_for.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <random>
#include <stdexcept>

namespace bench {
namespace {

// Uniform in [-0.5, 0.5), or normal with the same variance. They are the same on any number of threads.
template <class Real>
void fill_random(Real* values, std::size_t count, Data data, std::uint64_t seed) {
  using Drawn = SumType<Real>;
  constexpr std::size_t chunk = 1 << 18;
  tbb::parallel_for(std::size_t{0}, count, chunk, [=](std::size_t start) {
    // Knuth's 64-bit generator: the Mersenne twister would take longer than a GPU's multiply.
    std::linear_congruential_engine<std::uint64_t, 6364136223846793005U, 1442695040888963407U, 0> next(
        std::mt19937_64(seed + start)());
    std::normal_distribution<double> normal(0, std::sqrt(1.0 / 12));
    std::generate(values + start, values + std::min(count, start + chunk), [&] {
      return Real(data == Data::normal ? Drawn(normal(next))
                                       : Drawn(static_cast<std::int64_t>(next())) * Drawn{0x1p-64});
    });
  });
}

template <class Real>
void fill_random(std::complex<Real>* values, std::size_t count, Data data, std::uint64_t seed) {
  fill_random(reinterpret_cast<Real*>(values), 2 * count, data, seed);
}

std::unique_ptr<std::byte[]> random_matrix(const Product& product, std::size_t bytes, std::uint64_t seed) {
  auto memory = std::make_unique_for_overwrite<std::byte[]>(bytes);
  with_any_element(product.type, [&]<class T>(T) {
    fill_random(reinterpret_cast<T*>(memory.get()), bytes / sizeof(T), product.data, seed);
  });
  return memory;
}

// Multiplies the elements at each step of k by that step's entry of D, raised to `power`. The matrices have
// `outer` of them at each step, which lie together or k apart.
template <class T>
void scale_steps(T* values, const Product& product, std::int64_t outer, bool lie_together, int power) {
  using Real = decltype(std::abs(T{}));
  // The margin keeps nearly all elements normal, since denormals would slow the CPU. A prime stride puts both
  // ends of the range into any few steps.
  constexpr int largest = std::numeric_limits<Real>::max_exponent - std::numeric_limits<Real>::digits;
  constexpr std::int64_t stride = 7919;
  std::vector<Real> factors(product.k);
  for (int step = 0; step < product.k; ++step)
    factors[step] = std::ldexp(Real{1}, power * int(step * stride % (2 * largest + 1) - largest));
  const std::int64_t length = lie_together ? outer : product.k;
  tbb::parallel_for(std::int64_t{0}, outer * product.k / length * product.count, [&](std::int64_t line) {
    for (std::int64_t i = 0; i < length; ++i)
      values[line * length + i] *= factors[lie_together ? line % product.k : i];
  });
}

// At most `count` evenly spaced indexes from 0 to size - 1.
std::vector<std::int64_t> spread(std::int64_t size, std::int64_t count) {
  std::vector<std::int64_t> indexes(std::min(size, count));
  const auto last = static_cast<std::int64_t>(indexes.size()) - 1;
  for (std::int64_t i = 1; i <= last; ++i) indexes[i] = i * (size - 1) / last;
  return indexes;
}

template <class T>
using Wide = std::conditional_t<std::is_floating_point_v<SumType<T>>, long double, std::complex<long double>>;

template <class T>
std::vector<std::vector<Wide<T>>> gather_rows(hetero::MatrixView<const T> matrix,
                                              const std::vector<std::int64_t>& rows) {
  const bool by_columns = matrix.layout() == hetero::Layout::col_major;
  std::vector<std::vector<Wide<T>>> gathered(rows.size());
  tbb::parallel_for(std::size_t{0}, rows.size(), [&](std::size_t i) {
    gathered[i].resize(matrix.cols());
    for (std::int64_t col = 0; col < matrix.cols(); ++col) {
      gathered[i][col] =
          SumType<T>(matrix.data()[by_columns ? rows[i] + col * matrix.ld() : rows[i] * matrix.ld() + col]);
    }
  });
  return gathered;
}

// Rounding errors of a sum of k such products grow like k * epsilon / 20; rounding the inputs to tf32 adds
// about sqrt(k) * 2^-14. A missing term, about 0.06, is caught up to k = 10^5 in single precision.
double tolerance(const Product& product, hetero::Precision precision) {
  const double epsilon = product.is_single() || product.is_half() ? std::numeric_limits<float>::epsilon()
                                                                  : std::numeric_limits<double>::epsilon();
  return 4 * epsilon * product.k +
         (precision == hetero::Precision::tf32 ? 0x1p-10 * std::sqrt(product.k) : 0);
}

// What storing a finished sum of this size in C may add.
double storing_error(hetero::Type type, double size) {
  return size * (type == hetero::Type::f16 ? 0x1p-11 : type == hetero::Type::bf16 ? 0x1p-8 : 0);
}

}  // namespace

Operands::Operands(const Product& product)
    : product_(product),
      a_(random_matrix(product, product.a_bytes(), 1)),
      b_(random_matrix(product, product.b_bytes(), 2)),
      c_(random_matrix(product, product.c_bytes(), 3)) {
  if (product.routine != Routine::gemm) return;
  if (product.data == Data::scaled) {
    with_element(product.type, [&]<class T>(T) {
      scale_steps(reinterpret_cast<T*>(a_.get()), product, product.m, !product.transpose_a, 1);
      scale_steps(reinterpret_cast<T*>(b_.get()), product, product.n, product.transpose_b, -1);
    });
  }
  const int grid = product_.k > 32768 || product.count > 1 ? 32 : 96;  // keeps the reference quick
  for (const std::int64_t matrix : spread(product.count, 64))
    with_any_element(product.type, [&]<class T>(T) { work_out_expected<T>(matrix, grid); });
}

template <class T>
void Operands::work_out_expected(std::int64_t matrix, int grid) {
  const auto rows = spread(product_.m, grid);
  const auto cols = spread(product_.n, grid);
  const auto left = gather_rows(product_.view_a<T>(a(), matrix), rows);
  const auto right = gather_rows(product_.view_b<T>(b(), matrix).transposed(), cols);
  const std::size_t earlier = expected_.size();
  expected_.resize(earlier + rows.size() * cols.size());
  tbb::parallel_for(std::size_t{0}, rows.size() * cols.size(), [&](std::size_t at) {
    const std::size_t i = at % rows.size();
    const std::size_t j = at / rows.size();
    Wide<T> sum = 0;
    for (int p = 0; p < product_.k; ++p) sum += left[i][p] * right[j][p];
    expected_[earlier + at] = {
        static_cast<std::size_t>(rows[i] + (cols[j] + matrix * product_.n) * product_.m), sum};
  });
}

void Operands::spoil(void* c) const {
  with_any_element(product_.type, [&]<class T>(T) {
    for (const Expected& expected : expected_) {
      static_cast<T*>(c)[expected.index] = T(std::numeric_limits<float>::quiet_NaN());
    }
  });
}

double Operands::check(const void* c, hetero::Precision precision) const {
  double largest = 0;
  for (const Expected& expected : expected_) {
    const double allowed =
        tolerance(product_, precision) + storing_error(product_.type, double(std::abs(expected.value)));
    const double error = with_any_element(product_.type, [&]<class T>(T) {
      return double(std::abs(std::complex<long double>(SumType<T>(static_cast<const T*>(c)[expected.index])) -
                             expected.value));
    });
    if (!(error <= allowed)) {
      throw std::runtime_error(fmt::format("wrong result: C({}, {}) is off by {:.3g}, above {:.3g}",
                                           expected.index % product_.m, expected.index / product_.m, error,
                                           allowed));
    }
    largest = std::max(largest, error);
  }
  return largest;
}

}  // namespace bench
