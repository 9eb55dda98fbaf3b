#include "ops/routine/misfit.hpp"

#include <cmath>
#include <limits>

#include "ops/dense/ldl.hpp"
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

  // It raises `longest` to the length of each vector on the way.
  [[nodiscard]] TrackedVector product(std::span<const Equation::Factor> factors, TrackedVector x,
                                      std::size_t& longest) const {
    for (auto factor = factors.rbegin(); factor != factors.rend(); ++factor) {
      x = std::visit([&](const auto& each) { return apply(each, x); }, *factor);
      longest = std::max(longest, x.size());
    }
    return x;
  }

 private:
  using Wide = std::complex<double>;

  // The operator would look for infinities.
  static Wide times(T factor, Wide x) {
    if constexpr (std::is_floating_point_v<T>) {
      return double(factor) * x;
    } else {
      return double(factor.real()) * x + double(factor.imag()) * Wide(-x.imag(), x.real());
    }
  }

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

  [[nodiscard]] TrackedVector apply(const Equation::Symmetric& symmetric, const TrackedVector& x) const {
    const Block& half = symmetric.triangle;
    TrackedVector y(half.rows);
    add_product(half, x, y);
    add_product(half.only(half.triangle.without_diagonal()).transposed(), x, y);
    return y;
  }

  [[nodiscard]] TrackedVector apply(const Equation::Condensed& condensed, const TrackedVector& x) const {
    const Entries<T> a(condensed.factors);
    TrackedVector y(a.cols);
    for (Index i = 0; i < a.cols; ++i) {
      y[i].add(std::real(a(i, i)), false, x[i]);
      if (i + 1 == a.cols) break;
      const auto beside = std::real(a.triangle ? a(i + 1, i) : a(i, i + 1));
      y[i].add(beside, false, x[i + 1]);
      if (a.triangle) y[i + 1].add(beside, false, x[i]);
    }
    return y;
  }

  [[nodiscard]] TrackedVector apply(Equation::Reversal /*reversal*/, const TrackedVector& x) const {
    return {x.rbegin(), x.rend()};
  }

  [[nodiscard]] TrackedVector apply(Equation::ByNorm /*identity*/, TrackedVector x) const {
    double squares = 0;
    for (const Tracked& each : x) squares += each.squares;
    for (Tracked& each : x) each.squares = squares;
    return x;
  }

  [[nodiscard]] TrackedVector apply(const Equation::Reflectors& q, TrackedVector x) const {
    const Index rows = q.factors.rows;
    x.resize(q.first_row + rows);
    const std::span moved = std::span(x).subspan(q.first_row);
    std::vector<Wide> values(rows);
    std::ranges::transform(moved, values.begin(), [](const Tracked& each) {
      return Wide{each.real, each.imag};
    });
    // Several at a time, in case they lie by rows.
    constexpr Index width = 8;
    std::vector<T> memory(rows * width);
    const Entries<T> some(
        shape(q.factors.type, rows, width).gapless_in(reinterpret_cast<std::byte*>(memory.data())));
    for (Index turn = 0, count = q.tau.rows; turn < count; ++turn) {
      const Index col = q.adjoint ? turn : count - 1 - turn;
      const Range cols{round_down(col, width), std::min(count, round_down(col, width) + width)};
      if (col == (q.adjoint ? cols.begin : cols.end - 1))
        copy(q.factors.general().columns(cols),
             some.columns({0, cols.size()}).only({Triangle::lower, cols.begin + 1}));
      const T* const v = &some(0, col - cols.begin);
      Wide dot = values[col];
      for (Index row = col + 1; row < rows; ++row) dot += times(conjugate(v[row]), values[row]);
      dot = times(conjugate_if(q.adjoint, Entries<T>(q.tau).value(col)), dot);
      values[col] -= dot;
      for (Index row = col + 1; row < rows; ++row) values[row] -= times(v[row], dot);
    }
    for (Index row = 0; row < rows; ++row)
      moved[row] = {values[row].real(), values[row].imag(), moved[row].squares};
    return apply(Equation::ByNorm{}, x);
  }

  [[nodiscard]] TrackedVector apply(const Equation::LdlFactors& factors, TrackedVector x) const {
    const Entries<T> a(factors.triangle);
    const LdlPivots order{pivots_, a.triangle.side == Triangle::upper};
    const auto swap = [&](const LdlPivots::Step& step) {
      std::swap(x[order.index(step.places.end - 1)], x[order.index(step.partner)]);
    };
    const auto for_each_below = [&](Range places, const auto& function) {
      const Range rows = order.indexes({places.end, a.rows});
      const Range cols = order.indexes(places);
      for (Index col = cols.begin; col < cols.end; ++col) {
        for (Index row = rows.begin; row < rows.end; ++row) function(row, col);
      }
    };
    for (Index place = 0; place < a.rows; place = order.step_from(place).places.end) {
      const LdlPivots::Step step = order.step_from(place);
      swap(step);
      for_each_below(step.places, [&](Index row, Index col) {
        x[col].add(a.value(row, col), factors.hermitian, x[row], least);
      });
      const Range block = order.indexes(step.places);
      Block d = a.part(block, block);
      d.hermitian = factors.hermitian;
      const TrackedVector some(x.begin() + block.begin, x.begin() + block.end);
      std::ranges::copy(d.hermitian ? apply(d, some) : apply(Equation::Symmetric{d}, some),
                        x.begin() + block.begin);
    }
    for (Index place = a.rows; place > 0; place = order.step_before(place).places.begin) {
      const LdlPivots::Step step = order.step_before(place);
      for_each_below(step.places,
                     [&](Index row, Index col) { x[row].add(a.value(row, col), false, x[col], least); });
      swap(step);
    }
    return x;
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
      std::size_t longest = weights.size();
      const TrackedVector left = side.product(equation.left, weights, longest);
      const TrackedVector right = side.product(equation.right, weights, longest);
      // The partial sums of terms that have one sign outgrow the root of their squares by this much.
      const double growth = std::sqrt(double(longest));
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
