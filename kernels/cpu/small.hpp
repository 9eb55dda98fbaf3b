// A product so small that it fits the cache as it is, and packing would cost as much as the arithmetic. A's
// columns are read as vectors where they lie, and B's elements are broadcast from anywhere. Rows that do not
// fill a vector take ever narrower ones. Like pack.hpp, it is compiled for each instruction set.
#pragma once

#include "cpu/pack.hpp"

namespace hetero::detail::HETERO_ISA {

template <class Real, int vector_bytes>
class Small {
 public:
  static void multiply(const SmallProduct<Real>& product) {
    bands<vector_bytes / sizeof(Real), vector_bytes == 64 ? 4 : 2>(product, 0);
  }

 private:
  template <int lanes, int vectors, int width>
  [[gnu::always_inline]] static void tile(const SmallProduct<Real>& product, Index row, Index col) {
    using Vector = typename VectorOf<Real, lanes>::Type;
    using InMemory = typename VectorOf<Real, lanes>::InMemory;
    const Real* a = product.a + row;
    const Real* b = product.b + col * product.b_col_stride;
    Vector sum[width][vectors] = {};
    for (Index p = 0; p < product.depth; ++p, a += product.lda, b += product.b_depth_stride) {
      Vector column[vectors];
#pragma GCC unroll 4
      for (int v = 0; v < vectors; ++v) column[v] = reinterpret_cast<const InMemory*>(a + v * lanes)->value;
#pragma GCC unroll 8
      for (int j = 0; j < width; ++j) {
#pragma GCC unroll 4
        for (int v = 0; v < vectors; ++v) sum[j][v] += column[v] * b[j * product.b_col_stride];
      }
    }
    const Real alpha = product.alpha;
    const Real beta = product.beta;
    Real* c = product.c + row + col * product.ldc;
    const Index ldc = product.ldc;
#pragma GCC unroll 8
    for (int j = 0; j < width; ++j) {
#pragma GCC unroll 4
      for (int v = 0; v < vectors; ++v) {
        auto* to = reinterpret_cast<InMemory*>(c + j * ldc + v * lanes);
        Vector value = sum[j][v] * alpha;
        if (beta != 0) value += to->value * beta;
        to->value = value;
      }
    }
  }

  template <int lanes, int vectors, int width>
  [[gnu::noinline]] static void band(const SmallProduct<Real>& product, Index row, Index col) {
    for (; col + width <= product.cols; col += width) tile<lanes, vectors, width>(product, row, col);
    if constexpr (width > 1) {
      if (col < product.cols) band<lanes, vectors, (width > 4 ? 4 : width / 2)>(product, row, col);
    }
  }

  template <int lanes, int vectors>
  static void bands(const SmallProduct<Real>& product, Index row) {
    // As many sums as leave room in the registers for a column of A.
    constexpr int width = vectors == (vector_bytes == 64 ? 4 : 2) ? 6 : 8;
    for (; row + lanes * vectors <= product.rows; row += lanes * vectors)
      band<lanes, vectors, width>(product, row, 0);
    if constexpr (lanes * vectors > 1) {
      if (row < product.rows) bands<(vectors > 1 ? lanes : lanes / 2), (vectors + 1) / 2>(product, row);
    }
  }
};

}  // namespace hetero::detail::HETERO_ISA
