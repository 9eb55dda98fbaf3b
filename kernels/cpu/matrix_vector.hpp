// Products of a matrix and vectors, with the matrix read once where it lies. Like pack.hpp, it is compiled
// for each instruction set.
#pragma once

#include <type_traits>
#include <utility>

#include "cpu/pack.hpp"

namespace hetero::detail::HETERO_ISA {

// An element is `reals` numbers. Lengths and strides count Reals.
template <class Real, int vector_bytes, int reals>
class MatrixVector {
  template <int lanes>
  using Vector = typename VectorOf<Real, lanes>::Type;
  template <int lanes>
  using InMemory = typename VectorOf<Real, lanes>::InMemory;
  static constexpr int widest = vector_bytes / sizeof(Real);

 public:
  static constexpr VectorKernel table() { return {multiply, largest}; }

 private:
  struct Operands {
    const Real* a;
    Index stride;
    const Real* x;
    Real* y;
    const Real* u;
    Real* z;
  };

  // Exchanges real and imaginary parts.
  template <int... lane>
  static auto swapped(Vector<sizeof...(lane)> value, std::integer_sequence<int, lane...> /*lanes*/) {
    return __builtin_shufflevector(value, value, (lane ^ 1)...);
  }

  // As many of the rows as fill whole vectors. Returns where the rest begin.
  template <int lanes, int count, bool across, bool down>
  static Index band(const Operands& given, Index row, Index end) {
    if (row + lanes > end) return row;
    const auto [a, stride, x, y, u, z] = given;
    const auto load = [](const Real* from) { return reinterpret_cast<const InMemory<lanes>*>(from)->value; };
    constexpr std::make_integer_sequence<int, lanes> all;
    Vector<lanes> signs;
    for (int lane = 0; lane < lanes; ++lane) signs[lane] = lane % 2 == 0 ? -1 : 1;
    Real factors[count * reals];
    for (int at = 0; at < count * reals; ++at) factors[at] = across ? x[at] : 0;
    Vector<lanes> dots[count][reals] = {};
    for (; row + lanes <= end; row += lanes) {
      Vector<lanes> sums[reals] = {};
      Vector<lanes> weights[reals] = {};
      if constexpr (across) sums[0] = load(y + row);
      if constexpr (down) weights[0] = load(u + row);
      if constexpr (down && reals == 2) weights[1] = swapped(weights[0], all);
#pragma GCC unroll 8
      for (int col = 0; col < count; ++col) {
        const Vector<lanes> entries = load(a + col * stride + row);
#pragma GCC unroll 2
        for (int part = 0; part < reals; ++part) {
          if constexpr (across) sums[part] += entries * factors[col * reals + part];
          if constexpr (down) dots[col][part] += entries * weights[part];
        }
      }
      if constexpr (across && reals == 2) sums[0] += signs * swapped(sums[1], all);
      if constexpr (across) reinterpret_cast<InMemory<lanes>*>(y + row)->value = sums[0];
    }
#pragma GCC unroll 16
    for (int at = 0; at < (down ? count * reals : 0); ++at) {
      const Vector<lanes> terms =
          at % reals == 0 ? dots[at / reals][0] : -signs * dots[at / reals][reals - 1];
      z[at] += total<lanes>(terms);
    }
    return row;
  }

  template <int lanes>
  static Real total(Vector<lanes> terms) {
    if constexpr (lanes <= 2) {
      return lanes == 1 ? terms[0] : terms[0] + terms[lanes - 1];
    } else {
      Vector<lanes / 2> halves[2];
      __builtin_memcpy(halves, &terms, sizeof terms);
      return total<lanes / 2>(halves[0] + halves[1]);
    }
  }

  template <int count, bool across, bool down>
  static void columns(Operands at, Index length, Index cols) {
    for (; cols >= count; cols -= count) {
      band<reals, count, across, down>(at, band<widest, count, across, down>(at, 0, length), length);
      at.a += count * at.stride;
      if constexpr (across) at.x += count * reals;
      if constexpr (down) at.z += count * reals;
    }
    if constexpr (count > 1) columns<(count > 4 ? 4 : 1), across, down>(at, length, cols);
  }

  static void multiply(const Columns& a, const void* x, void* y, const void* u, void* z) {
    constexpr int count = (vector_bytes == 64 ? 8 : 4) / reals;  // as the registers allow
    const auto run = x == nullptr   ? columns<count, false, true>
                     : u == nullptr ? columns<count, true, false>
                                    : columns<count, true, true>;
    run({static_cast<const Real*>(a.data), a.stride * reals, static_cast<const Real*>(x),
         static_cast<Real*>(y), static_cast<const Real*>(u), static_cast<Real*>(z)},
        a.rows * reals, a.cols);
  }

  // The bits of magnitudes are in the same order as they are, with NaN last.
  static double largest(const void* x, Index count) {
    using Bits = std::conditional_t<sizeof(Real) == 4, std::int32_t, std::int64_t>;
    constexpr auto without_sign = Bits(std::make_unsigned_t<Bits>(-1) / 2);
    Bits most = 0;
    for (Index at = 0; at < count * reals; ++at) {
      const Bits size = __builtin_bit_cast(Bits, static_cast<const Real*>(x)[at]) & without_sign;
      most = size > most ? size : most;
    }
    return __builtin_bit_cast(Real, most);
  }
};

}  // namespace hetero::detail::HETERO_ISA
