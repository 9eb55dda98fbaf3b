// A matrix, or part of one, with its type as a value.
#pragma once

#include <memory>
#include <tuple>

#include "core/problem.hpp"

namespace hetero::detail {

// A matrix that devices may keep a copy of. They drop it once the handle has expired.
struct KeptMatrix : Lines {
  // Each block is copied when it is first read, and until then it may change. Otherwise all is copied at
  // once.
  bool block_by_block = false;
};
using KeptHandle = std::shared_ptr<const KeptMatrix>;

struct Block {
  Type type = Type::f64;
  std::byte* data = nullptr;
  Index rows = 0;
  Index cols = 0;
  Index row_stride = 1;  // in elements; one of the two is 1
  Index col_stride = 1;
  bool conjugated = false;
  // All that may be touched. As an operand of a product, such a block is symmetric or Hermitian.
  Triangle triangle{};
  bool hermitian = false;
  KeptHandle kept{};
  // Where it lies in the caller's matrix, for the trace: `top` and `left` swap roles if it is `flipped`.
  Index top = 0;
  Index left = 0;
  bool flipped = false;

  [[nodiscard]] bool empty() const { return rows <= 0 || cols <= 0; }
  [[nodiscard]] bool is_col_major() const { return row_stride == 1; }
  [[nodiscard]] std::byte* at(Index row, Index col) const {
    return data + (row * row_stride + col * col_stride) * element_bytes(type);
  }
  [[nodiscard]] Operand operand() const {
    return {data, row_stride, col_stride, conjugated, hermitian, triangle, narrow_of(type)};
  }
  [[nodiscard]] Lines lines() const {
    return empty() ? Lines{} : operand().lines({0, rows}, {0, cols}, type);
  }

  [[nodiscard]] Block part(Range some_rows, Range some_cols) const {
    Block part = *this;
    part.rows = std::max<Index>(0, some_rows.size());
    part.cols = std::max<Index>(0, some_cols.size());
    if (part.empty()) return part;
    part.data = at(some_rows.begin, some_cols.begin);
    part.triangle = triangle.from(some_rows.begin, some_cols.begin);
    part.top += some_rows.begin;
    part.left += some_cols.begin;
    return part;
  }
  [[nodiscard]] Block columns(Range some) const { return part({0, rows}, some); }

  [[nodiscard]] Block transposed() const {
    Block other = *this;
    std::swap(other.rows, other.cols);
    std::swap(other.row_stride, other.col_stride);
    std::swap(other.top, other.left);
    other.triangle = triangle.transposed();
    other.flipped = !flipped;
    return other;
  }
  [[nodiscard]] Block conjugate() const {
    Block other = *this;
    other.conjugated = !conjugated && is_complex(type);
    return other;
  }
  [[nodiscard]] Block adjoint() const { return transposed().conjugate(); }
  [[nodiscard]] Block only(Triangle entries) const {
    Block other = *this;
    other.triangle = entries;
    return other;
  }

  // A general block in other memory that stands in for this one, with its size and layout.
  [[nodiscard]] Block gapless_in(std::byte* memory) const {
    Block other{type, memory, rows, cols, is_col_major() ? 1 : cols, is_col_major() ? rows : 1};
    std::tie(other.top, other.left, other.flipped) = std::tie(top, left, flipped);
    return other;
  }

  // A gap after each line keeps lines of a round length from sharing the cache's sets.
  static Index padded_ld(Type type, Index length) { return length + 64 / element_bytes(type); }
  static Index padded_bytes(Type type, Index side) {
    return round_up(side * padded_ld(type, side) * element_bytes(type), 64);
  }

  // A general block of this square one's size and layout, in padded_bytes() of other memory.
  [[nodiscard]] Block like_it_in(std::byte* memory) const {
    const Index ld = padded_ld(type, rows);
    return {type, memory, rows, cols, is_col_major() ? 1 : ld, is_col_major() ? ld : 1};
  }
};

// C = alpha * A * B + beta * C.
inline Problem product_of(Scalar alpha, const Block& a, const Block& b, Scalar beta, const Block& c) {
  Problem problem{.type = sum_type(c.type),
                  .m = c.rows,
                  .n = c.cols,
                  .k = a.cols,
                  .alpha = c.conjugated ? std::conj(alpha) : alpha,
                  .beta = c.conjugated ? std::conj(beta) : beta,
                  .a = a.operand(),
                  .b = b.operand().transposed(),
                  .c = c.data,
                  .ldc = c.is_col_major() ? c.col_stride : c.row_stride,
                  .transposed = !c.is_col_major(),
                  .triangle = c.is_col_major() ? c.triangle : c.triangle.transposed(),
                  .narrow_c = narrow_of(c.type)};
  problem.a.conjugated = a.conjugated != c.conjugated;
  problem.b.conjugated = b.conjugated != c.conjugated;
  if (problem.transposed) {
    std::swap(problem.m, problem.n);
    std::swap(problem.a, problem.b);
  }
  return problem;
}

// Fills the triangle of `to` with the values of `from`, which has a row for each outer index.
void copy(const Operand& from, const Block& to);

// For a diagonal whose imaginary parts count as zero, whatever they hold.
void make_real(const Block& block, Index row, Index col);

}  // namespace hetero::detail
