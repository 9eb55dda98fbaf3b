// trsm on top of gemm. The triangle is halved again and again: solve with one half, take its part out of
// the other rows with a gemm, and solve with the other half. Small triangles are solved by substitution,
// not through their inverses, which would be faster but less accurate.
#pragma once

#include <algorithm>
#include <array>
#include <thread>
#include <vector>

#include "engine/multiplier.hpp"

namespace hetero::blas {

// Overwrites B with the X for which A * X = alpha * B.
template <class T>
class LeftSolve {
 public:
  LeftSolve(Multiplier& multiplier, bool lower, bool unit_diagonal)
      : multiplier_(multiplier), lower_(lower), unit_diagonal_(unit_diagonal) {
    // Once B has changed, it is too late to run out of memory.
    packed_.reserve(small * (small + 1) / 2);
    others_.reserve(multiplier.threads() - 1);
  }

  void operator()(MatrixView<const T> a, T alpha, MatrixView<T> b) {
    // With alpha = 0, A is not read and B becomes zero, which is what this gemm does.
    if (alpha == T{0})
      return multiplier_.gemm<T>(T{0}, a.block(0, 0, b.rows(), 0), rows_of(b, 0, 0), T{0}, b);
    const std::int64_t n = a.rows();
    if (n <= small) return solve_small(a, alpha, b);
    const std::int64_t half = n / 2;
    const std::int64_t rest = n - half;
    const std::int64_t first = lower_ ? 0 : rest;
    const std::int64_t second = lower_ ? half : 0;
    (*this)(a.block(first, first, half, half), alpha, rows_of(b, first, half));
    multiplier_.gemm<T>(T{-1}, a.block(second, first, rest, half), rows_of(b, first, half), alpha,
                        rows_of(b, second, rest));
    (*this)(a.block(second, second, rest, rest), T{1}, rows_of(b, second, rest));
  }

 private:
  static constexpr std::int64_t small = 64;
  // Columns of B that are solved together: one row of them fills eight 16-byte registers.
  static constexpr std::int64_t strip = 128 / sizeof(T);
  // About 0.3 ms of substitution, several times the cost of starting a thread.
  static constexpr std::int64_t strips_per_thread = 32;

  using StripRow = std::array<T, strip>;

  // std::complex's own product would stop to look for infinities.
  static T times(T x, T y) {
    if constexpr (std::is_floating_point_v<T>) {
      return x * y;
    } else {
      return {x.real() * y.real() - x.imag() * y.imag(), x.real() * y.imag() + x.imag() * y.real()};
    }
  }

  // An upper triangle is a lower one with its rows and columns in reverse.
  [[nodiscard]] std::int64_t index(std::int64_t step, std::int64_t n) const {
    return lower_ ? step : n - 1 - step;
  }

  // The rows in the order of solving, each up to and with its diagonal element.
  void pack(MatrixView<const T> a) {
    const std::int64_t n = a.rows();
    packed_.clear();
    for (std::int64_t i = 0; i < n; ++i) {
      for (std::int64_t j = 0; j <= i; ++j) {
        packed_.push_back(i == j && unit_diagonal_ ? T{1} : value_at(a, index(i, n), index(j, n)));
      }
    }
  }

  void substitute(const T* packed, T alpha, MatrixView<T> b) const {
    const std::int64_t n = b.rows();
    std::array<StripRow, small> solved;
    for (std::int64_t i = 0; i < n; ++i) {
      StripRow given{};
      for (std::int64_t col = 0; col < b.cols(); ++col) {
        const T value = element(b, index(i, n), col);
        given[col] = alpha == T{1} ? value : times(alpha, value);
      }
      solved[i] = eliminate(given, packed, solved.data(), i);
      packed += i + 1;
      if (!unit_diagonal_) {
        for (T& value : solved[i]) value /= packed[-1];
      }
      for (std::int64_t col = 0; col < b.cols(); ++col) element(b, index(i, n), col) = solved[i][col];
    }
  }

  static StripRow eliminate(StripRow row, const T* factors, const StripRow* solved, std::int64_t count) {
    for (std::int64_t j = 0; j < count; ++j) {
      for (std::int64_t col = 0; col < strip; ++col) row[col] -= times(factors[j], solved[j][col]);
    }
    return row;
  }

  // The threads are its own and end with it, so a forked child has no pool to miss.
  void solve_small(MatrixView<const T> a, T alpha, MatrixView<T> b) {
    pack(a);
    multiplier_.commit();
    const std::int64_t strips = (b.cols() + strip - 1) / strip;
    const std::int64_t threads =
        std::clamp<std::int64_t>(strips / strips_per_thread, 1, multiplier_.threads());
    const auto solve_part = [&](std::int64_t part) {
      for (std::int64_t s = strips * part / threads; s < strips * (part + 1) / threads; ++s) {
        substitute(packed_.data(), alpha,
                   b.block(0, s * strip, b.rows(), std::min(strip, b.cols() - s * strip)));
      }
    };
    for (std::int64_t part = 1; part < threads; ++part) {
      try {
        others_.emplace_back(solve_part, part);
      } catch (const std::exception&) {
        solve_part(part);  // out of memory, or of threads
      }
    }
    solve_part(0);
    others_.clear();
  }

  Multiplier& multiplier_;
  bool lower_;
  bool unit_diagonal_;
  std::vector<T> packed_;
  std::vector<std::jthread> others_;
};

}  // namespace hetero::blas
