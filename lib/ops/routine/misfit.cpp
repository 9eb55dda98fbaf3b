#include "ops/routine/misfit.hpp"

#include <cmath>
#include <limits>

#include "ops/gemm/probation.hpp"
#include "ops/split/column_tile.hpp"

namespace hetero::detail {
namespace {

// A sum, with the sum of its terms' squares. Rounding errors add up as the root of that.
struct Tracked {
  double real = 0;
  double imag = 0;
  double squares = 0;

  // `least` is added to the factor's square, since a device may take denormals for zeros.
  template <class T>
  void add(T factor, bool conjugated, const Tracked& x, double least = 0) {
    const double re = std::real(factor);
    real += re * x.real;
    imag += re * x.imag;
    if constexpr (std::is_floating_point_v<T>) {
      squares += (re * re + least) * x.squares;
    } else {
      const double im = conjugated ? -factor.imag() : factor.imag();
      real -= im * x.imag;
      imag += im * x.real;
      squares += (re * re + im * im + least) * x.squares;
    }
  }
};

using TrackedVector = std::vector<Tracked>;

template <class T>
class SideOfEquation {
 public:
  using Limits = std::numeric_limits<decltype(std::abs(T{}))>;

  SideOfEquation(Pivots pivots, int threads, const std::function<void(CpuTile&)>& run)
      : pivots_(pivots), threads_(threads), run_(run) {}

  [[nodiscard]] TrackedVector times(std::span<const Equation::Factor> factors, TrackedVector x) const {
    for (auto factor = factors.rbegin(); factor != factors.rend(); ++factor)
      x = std::visit([&](const auto& each) { return apply(each, x); }, *factor);
    return x;
  }

 private:
  static constexpr double least =
      double(Limits::min() / Limits::epsilon()) * double(Limits::min() / Limits::epsilon());

  [[nodiscard]] TrackedVector apply(Scalar number, const TrackedVector& x) const {
    TrackedVector y(x.size());
    for (std::size_t i = 0; i < x.size(); ++i) y[i].add(number, false, x[i]);
    return y;
  }

  [[nodiscard]] TrackedVector apply(Direction direction, TrackedVector x) const {
    for (std::size_t turn = 0; turn < pivots_.size(); ++turn) {
      const std::size_t row = direction == Direction::forwards ? turn : pivots_.size() - 1 - turn;
      std::swap(x[row], x[pivots_[row] - 1]);
    }
    return x;
  }

  [[nodiscard]] TrackedVector apply(const Block& block, const TrackedVector& x) const {
    TrackedVector y(block.rows);
    const Block strict = block.hermitian ? block.only(block.triangle.without_diagonal()) : block;
    add_product(strict, x, y);
    if (block.hermitian) add_product(strict.adjoint(), x, y);
    for (Index i = 0; i < std::min(block.rows, block.cols) && strict.triangle && is_unit(strict); ++i)
      y[i].add(block.hermitian ? std::real(*reinterpret_cast<const T*>(block.at(i, i))) : 1, false, x[i]);
    return y;
  }

  void add_product(const Block& block, const TrackedVector& x, TrackedVector& y) const {
    const auto add = [&, data = reinterpret_cast<const T*>(block.data)](Index row, Index col) {
      y[row].add(data[row * block.row_stride + col * block.col_stride], block.conjugated, x[col], least);
    };
    ForColumns bands(block.transposed(), threads_, [&](Range band) {
      // In the order of memory.
      for (Index col = 0; col < block.cols && block.is_col_major(); ++col) {
        const Range rows = block.triangle.rows_in(col, band);
        for (Index row = rows.begin; row < rows.end; ++row) add(row, col);
      }
      for (Index row = band.begin; row < band.end && !block.is_col_major(); ++row) {
        const Range cols = block.triangle.transposed().rows_in(row, {0, block.cols});
        for (Index col = cols.begin; col < cols.end; ++col) add(row, col);
      }
    });
    run_(bands);
  }

  Pivots pivots_;
  int threads_;
  const std::function<void(CpuTile&)>& run_;
};

}  // namespace

Misfit misfit_of(std::span<const Equation> equations, Type type, Pivots pivots, std::uint32_t seed,
                 int threads, const std::function<void(CpuTile&)>& run) {
  std::minstd_rand random(seed);
  Misfit misfit{.is_evidence = true};
  with_type(type, [&]<class T>(T) {
    const SideOfEquation<T> side(pivots, threads, run);
    for (const Equation& equation : equations) {
      TrackedVector weights(equation.cols);
      for (Tracked& weight : weights) {
        weight.real = random_weight(random);
        weight.squares = weight.real * weight.real;
      }
      const TrackedVector left = side.times(equation.left, weights);
      const TrackedVector right = side.times(equation.right, weights);
      // The partial sums of terms that have one sign outgrow the root of their squares by this much.
      const double growth = std::sqrt(double(std::max(left.size(), weights.size())));
      const double rounding = SideOfEquation<T>::Limits::epsilon() * growth * equation.slack;
      for (std::size_t row = 0; row < left.size(); ++row) {
        const double difference =
            std::hypot(left[row].real - right[row].real, left[row].imag - right[row].imag);
        const double allowed = rounding * std::sqrt(left[row].squares + right[row].squares);
        const double size = !std::isfinite(allowed + difference) ? HUGE_VAL
                            : difference == 0                    ? 0
                                                                 : difference / allowed;
        misfit.size = std::max(misfit.size, size);
      }
      misfit.is_evidence &=
          std::ranges::any_of(left, [](const Tracked& sum) { return sum.real != 0 || sum.imag != 0; });
    }
  });
  return misfit;
}

}  // namespace hetero::detail
