// One call with a random shape, layouts, scalars and split, checked against the reference.
#pragma once

#include "support/matrix.hpp"

namespace hetero::test {

class RandomCall {
 public:
  // `points` bounds m * n * k.
  RandomCall(unsigned seed, double points) : random_(seed) {
    do {
      for (Index& size : sizes_) size = pick_size();
    } while (double(sizes_[0]) * double(sizes_[1]) * double(sizes_[2]) > points);
  }

  // Fixed, with `least_share` or more for the devices.
  Split fixed_split(double least_share) {
    return Split::fixed(pick(3) == 0 ? 1 : std::uniform_real_distribution(least_share, 1.0)(random_));
  }

  // `multiply` takes the arguments of Context::gemm, less the last.
  template <class T, class Multiply>
  testing::AssertionResult check(Multiply multiply) {
    const auto [m, n, k] = sizes_;
    const std::array flips{pick(3), pick(3), pick(3)};
    Matrix<T> a = stored<T>(m, k, flips[0]);
    Matrix<T> b = stored<T>(k, n, flips[1]);
    Matrix<T> c = stored<T>(m, n, flips[2]);
    Matrix<T> expected = c;
    const std::array scalars{T(1), T(0), T(-2), number<T>(2, 1), T(1)};
    const T alpha = scalars[std::array{0, 2, 3}[pick(3)]];
    const T beta = scalars[pick(5)];
    reference_gemm(alpha, flipped(a, flips[0]), flipped(b, flips[1]), beta, flipped(expected, flips[2]));
    multiply(alpha, flipped(a, flips[0]), flipped(b, flips[1]), beta, flipped(c, flips[2]));
    return same(c, expected) << " in " << m << " x " << n << " x " << k << ", alpha " << alpha << ", beta "
                             << beta;
  }

  template <class T>
  testing::AssertionResult check_on(Context& context, const CallOptions& call) {
    return check<T>([&](auto... arguments) { context.gemm(arguments..., call); });
  }

 private:
  unsigned pick(unsigned count) { return random_() % count; }

  Index pick_size() {
    switch (pick(5)) {
      case 0: return 1 + pick(8);
      case 1: return Index{64} * (1 + pick(9)) + Index{pick(3)} - 1;
      case 2: return 1000 + pick(4000);
      default: return 1 + pick(300);
    }
  }

  template <class T>
  Matrix<T> stored(Index rows, Index cols, unsigned flip) {
    if (flip > 0) std::swap(rows, cols);
    const Layout layout = pick(2) == 0 ? Layout::col_major : Layout::row_major;
    const Index gap = pick(2) == 0 ? 0 : pick(9);
    return {rows, cols, pick(1000), layout, gap};
  }

  template <class T>
  static MatrixView<T> flipped(Matrix<T>& matrix, unsigned flip) {
    return flip == 0 ? matrix.view() : flip == 1 ? matrix.view().transposed() : matrix.view().adjoint();
  }

  std::mt19937 random_;
  std::array<Index, 3> sizes_{};
};

}  // namespace hetero::test
