// A times a few columns. Packing would cost more than the arithmetic, so A is read once, where it lies.
// Like pack.hpp, it is compiled for each instruction set.
#pragma once

#include "cpu/pack.hpp"

namespace hetero::detail::HETERO_ISA {

template <class Real, int vector_bytes>
class Thin {
  static constexpr int lanes = vector_bytes / sizeof(Real);
  static constexpr int lines = vector_bytes == 64 ? 4 : 2;  // of A at once, as the registers allow
  using Vector = typename VectorOf<Real, lanes>::Type;
  using InMemory = typename VectorOf<Real, lanes>::InMemory;

 public:
  static void multiply(const PackSource<Real>& a, Index rows, Index cols, Index depth, const Real* b,
                       Real* c) {
    using Function = void (*)(const PackSource<Real>&, Index, Index, const Real*, Real*);
    constexpr Function for_cols[thin_cols] = {with<1>, with<2>, with<3>, with<4>};
    for_cols[cols - 1](a, rows, depth, b, c);
  }

 private:
  static Vector load(const Real* from) { return reinterpret_cast<const InMemory*>(from)->value; }

  // A's lines are rows: each is a dot product with each column.
  template <int cols, int count>
  static void dot(const Real* a, Index stride, Index depth, const Real* b, Real* c, Index ldc) {
    Vector sums[count][cols] = {};
    Index p = 0;
    for (; p + lanes <= depth; p += lanes) {
      for (int i = 0; i < count; ++i) {
        __builtin_prefetch(a + (i + count) * stride + p, 0, 2);
        for (int j = 0; j < cols; ++j) sums[i][j] += load(a + i * stride + p) * load(b + j * depth + p);
      }
    }
    for (int i = 0; i < count; ++i) {
      for (int j = 0; j < cols; ++j) {
        Real sum = 0;
        for (int lane = 0; lane < lanes; ++lane) sum += sums[i][j][lane];
        for (Index rest = p; rest < depth; ++rest) sum += a[i * stride + rest] * b[j * depth + rest];
        c[i + j * ldc] += sum;
      }
    }
  }

  // A's lines are columns: each is added to each column of C.
  template <int cols, int count>
  static void add(const Real* a, Index stride, Index rows, const Real* b, Index ldb, Real* c) {
    Real factors[cols][count];
    for (int at = 0; at < cols * count; ++at)
      factors[at / count][at % count] = b[at / count * ldb + at % count];
    Index i = 0;
    for (; i + lanes <= rows; i += lanes) {
      Vector columns[count];
      for (int p = 0; p < count; ++p) {
        __builtin_prefetch(a + (p + count) * stride + i, 0, 2);
        columns[p] = load(a + p * stride + i);
      }
      for (int j = 0; j < cols; ++j) {
        Vector sum = load(c + j * rows + i);
        for (int p = 0; p < count; ++p) sum += columns[p] * factors[j][p];
        reinterpret_cast<InMemory*>(c + j * rows + i)->value = sum;
      }
    }
    for (; i < rows; ++i) {
      for (int at = 0; at < cols * count; ++at)
        c[at / count * rows + i] += a[at % count * stride + i] * factors[at / count][at % count];
    }
  }

  template <int cols>
  static void with(const PackSource<Real>& a, Index rows, Index depth, const Real* b, Real* c) {
    Index at = 0;
    if (a.outer_stride == 1) {
      for (; at + lines <= depth; at += lines)
        add<cols, lines>(a.data + at * a.depth_stride, a.depth_stride, rows, b + at, depth, c);
      for (; at < depth; ++at)
        add<cols, 1>(a.data + at * a.depth_stride, a.depth_stride, rows, b + at, depth, c);
    } else {
      for (; at + lines <= rows; at += lines)
        dot<cols, lines>(a.data + at * a.outer_stride, a.outer_stride, depth, b, c + at, rows);
      for (; at < rows; ++at)
        dot<cols, 1>(a.data + at * a.outer_stride, a.outer_stride, depth, b, c + at, rows);
    }
  }
};

}  // namespace hetero::detail::HETERO_ISA
