// A matrix, or part of one, with its type as a value. Behind the public views, every matrix is one of these.
#pragma once

#include <optional>

#include "core/lines.hpp"
#include "core/triangle.hpp"
#include "core/type.hpp"

namespace hetero::detail {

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
  // Where it lies in its whole matrix: `top` and `left` swap roles if it is `flipped`.
  Index top = 0;
  Index left = 0;
  bool flipped = false;
  int buffer = -1;  // which of a device's holds that matrix, if there is no `data`

  [[nodiscard]] bool empty() const { return rows <= 0 || cols <= 0; }
  [[nodiscard]] bool is_col_major() const { return row_stride == 1; }
  [[nodiscard]] std::byte* at(Index row, Index col) const {
    return data + (row * row_stride + col * col_stride) * element_bytes(type);
  }
  // Its columns, or its rows: whichever lie together in memory.
  [[nodiscard]] Lines lines() const {
    if (empty()) return {};
    const Index size = element_bytes(type);
    const Index length = is_col_major() ? rows : cols;
    const Index count = is_col_major() ? cols : rows;
    // A lone line's stride means nothing, and may be shorter than the line.
    return {data, length * size, count, (count == 1 ? length : std::max(row_stride, col_stride)) * size};
  }

  [[nodiscard]] Block part(Range some_rows, Range some_cols) const {
    Block part = *this;
    part.rows = std::max<Index>(0, some_rows.size());
    part.cols = std::max<Index>(0, some_cols.size());
    if (part.empty()) return part;
    if (data != nullptr) part.data = at(some_rows.begin, some_cols.begin);
    part.triangle = triangle.from(some_rows.begin, some_cols.begin);
    part.top += some_rows.begin;
    part.left += some_cols.begin;
    return part;
  }
  [[nodiscard]] Block columns(Range some) const { return part({0, rows}, some); }
  [[nodiscard]] Block band(Range some) const { return part(some, {0, cols}); }
  // All that lies below and to the right of this place on the diagonal.
  [[nodiscard]] Block trailing(Index first) const { return part({first, rows}, {first, cols}); }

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

  // The same lines, as columns.
  [[nodiscard]] Block by_lines() const { return is_col_major() ? *this : transposed(); }

  // A part of a symmetric or Hermitian block, as a general one; nothing if it crosses the diagonal.
  [[nodiscard]] std::optional<Block> general_part(Range some_rows, Range some_cols) const {
    if ((hermitian ? triangle.without_diagonal() : triangle).covers(some_rows, some_cols))
      return part(some_rows, some_cols).general();
    if (!triangle.complement().covers(some_rows, some_cols)) return std::nullopt;
    const Index shift = triangle.diagonal;
    const Block mirror = part({some_cols.begin + shift, some_cols.end + shift},
                              {some_rows.begin - shift, some_rows.end - shift})
                             .general();
    return hermitian ? mirror.adjoint() : mirror.transposed();
  }
  [[nodiscard]] Block general() const {
    Block other = only({});
    other.hermitian = false;
    return other;
  }

  // A block of this one's size, layout and triangle, in other memory and without gaps.
  [[nodiscard]] Block gapless_in(std::byte* memory) const {
    return {type,       memory,  rows, cols, is_col_major() ? 1 : cols, is_col_major() ? rows : 1,
            conjugated, triangle};
  }

  // A gap after each line keeps lines of a round length from sharing the cache's sets.
  static Index padded_ld(Type type, Index length) { return length + 64 / element_bytes(type); }
  static Index padded_bytes(Type type, Index length, Index lines) {
    return round_up(lines * padded_ld(type, length) * element_bytes(type), 64);
  }
  [[nodiscard]] Index padded_bytes() const {
    return is_col_major() ? padded_bytes(type, rows, cols) : padded_bytes(type, cols, rows);
  }

  // A general block of this one's size and layout, in padded_bytes() of other memory.
  [[nodiscard]] Block like_it_in(std::byte* memory) const {
    const Index ld = padded_ld(type, is_col_major() ? rows : cols);
    return {type, memory, rows, cols, is_col_major() ? 1 : ld, is_col_major() ? ld : 1};
  }
};

// The size of a column-major matrix that has no memory yet.
inline Block shape(Type type, Index rows, Index cols) { return {type, nullptr, rows, cols, 1, rows}; }

// Copies the bytes of `from`'s triangle to a block of the same size and layout, past the cache.
void stream_block(const Block& from, const Block& to);

// Fills the triangle of `to` with the values of `from`, which is symmetric or Hermitian if it has a triangle.
void copy(const Block& from, const Block& to);

// For a diagonal whose imaginary parts count as zero, whatever they hold.
void make_real(const Block& block, Index row, Index col);

}  // namespace hetero::detail
