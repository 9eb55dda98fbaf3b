#include "ops/gemm/exact_product.hpp"

#include <fmt/format.h>

#include <cmath>
#include <random>

#include "core/merge.hpp"

namespace hetero::detail {
namespace {

// A complex whole number modulo 2^64.
struct Residue {
  std::uint64_t real = 0;
  std::uint64_t imag = 0;

  Residue() = default;
  Residue(Scalar whole) : real(std::int64_t(whole.real())), imag(std::int64_t(whole.imag())) {}
  bool operator==(const Residue&) const = default;

  void add_product(Residue x, Residue y) {
    real += x.real * y.real - x.imag * y.imag;
    imag += x.real * y.imag + x.imag * y.real;
  }
};

bool is_whole(double value) { return std::abs(value) <= 0x1p53 && value == double(std::int64_t(value)); }

template <class Real>
void fill(Real* a, Real* b, const Extent& size, Index reals, ExactBits exact) {
  std::mt19937_64 random;
  const std::array operands{a, b};
  for (const Axis axis : {row_axis, col_axis}) {
    std::uint64_t bits = 0;
    for (Index at = 0; at < size[axis] * size[depth_axis] * reals; ++at, bits >>= 2) {
      if (at % 32 == 0) bits = random();
      operands[axis][at] = Real(int(bits % 4) - 2);
    }
  }
  // Odd, and low enough in its binade that the small terms cannot carry a sum out of it.
  const auto odd = [&](int bits) {
    const std::uint64_t top = std::uint64_t{1} << (bits - 1);
    return Real(top | (random() & (top - 1) >> 1) | 1) * Real(random() % 2 == 0 ? 1 : -1);
  };
  // Each column of C has one large term, at one of three places along k.
  const std::array<std::array<int, 2>, 3> bits{
      {{exact.alone, 1}, {1, exact.alone}, {exact.together, exact.together}}};
  for (Index kind = 0; kind < 3; ++kind) {
    const Index term = (size[depth_axis] - 1) * kind / 2;
    for (const Axis axis : {row_axis, col_axis}) {
      Real* line = operands[axis] + term * size[axis] * reals;
      std::fill_n(line, size[axis] * reals, 0);
      for (Index i = 0; i < size[axis]; ++i) {
        if (axis == row_axis || i % 3 == kind) line[i * reals + i % reals] = odd(bits[kind][axis]);
      }
    }
  }
}

}  // namespace

ExactProduct::ExactProduct(Type type, const Extent& size, ExactBits bits) : type_(type), size_(size) {
  for (const Axis axis : {row_axis, col_axis})
    operands_[axis].resize(size[axis] * size[depth_axis] * element_bytes(sum_type(type)));
  with_type(sum_type(type), [&]<class T>(T) {
    using Real = decltype(std::abs(T{}));
    fill(reinterpret_cast<Real*>(operands_[0].data()), reinterpret_cast<Real*>(operands_[1].data()), size,
         reals_per_element(type), bits);
  });
  if (!is_half(type)) return;
  for (const Axis axis : {row_axis, col_axis}) {
    const Index count = size[axis] * size[depth_axis];
    narrow_[axis].resize(count * element_bytes(type));
    store_as(type, operands_[axis].data(), count, narrow_[axis].data());
  }
}

void ExactProduct::spoil_first_row() {
  with_type(sum_type(type_), [&]<class T>(T) {
    reinterpret_cast<T*>(operands_[row_axis].data())[size_[row_axis]] = 0x1p60F;
    std::fill_n(reinterpret_cast<T*>(operands_[col_axis].data()) + size_[col_axis], size_[col_axis], T{});
  });
}

// For odd weights y, y' C must equal (y' A) B. That reads each matrix once, and misses no single error.
void ExactProduct::check(const std::byte* c, Index ld) const {
  const Index m = size_[row_axis];
  const Index n = size_[col_axis];
  std::mt19937_64 random;
  std::vector<Residue> weights(m);
  for (Residue& weight : weights) weight.real = random() | 1;
  with_type(sum_type(type_), [&]<class T>(T) {
    const T* a = reinterpret_cast<const T*>(operands_[row_axis].data());
    const T* b = reinterpret_cast<const T*>(operands_[col_axis].data());
    std::vector<Residue> expected(n);
    for (Index p = 0; p < size_[depth_axis]; ++p) {
      Residue sum;
      for (Index i = 0; i < m; ++i) sum.add_product(weights[i], Scalar(a[i + p * m]));
      for (Index j = 0; j < n; ++j) expected[j].add_product(sum, std::conj(Scalar(b[j + p * n])));
    }
    for (Index j = 0; j < n; ++j) {
      Residue sum;
      bool whole = true;
      for (Index i = 0; i < m && whole; ++i) {
        const Scalar value = reinterpret_cast<const T*>(c)[i + j * ld];
        whole = is_whole(value.real()) && is_whole(value.imag());
        if (whole) sum.add_product(weights[i], value);
      }
      if (whole && sum == expected[j]) continue;
      throw WrongResult(fmt::format("it failed its self-test, in column {} of a {} x {} x {} product", j, m,
                                    n, size_[depth_axis]));
    }
  });
}

}  // namespace hetero::detail
