#include "core/block.hpp"

#include <cstdlib>
#include <cstring>

#include "core/copy.hpp"

namespace hetero::detail {
namespace {

// `to` is column-major.
template <class T, class Stored = T>
void copy_general(const Block& from, const Block& to) {
  // To transpose, read only as many lines at once as a set of the cache can hold.
  const Index band = std::abs(from.row_stride) == 1 ? to.rows : 8;
  for (Index first = 0; first < to.rows; first += band) {
    for (Index col = 0; col < to.cols; ++col) {
      const Range rows = to.triangle.rows_in(col, {first, std::min(first + band, to.rows)});
      const auto* source = reinterpret_cast<const Stored*>(from.data) + col * from.col_stride;
      T* target = reinterpret_cast<T*>(to.data) + col * to.col_stride;
      for (Index row = rows.begin; row < rows.end; ++row) target[row] = T(source[row * from.row_stride]);
      if constexpr (!std::is_floating_point_v<T>) {
        if (from.conjugated == to.conjugated) continue;
        for (Index row = rows.begin; row < rows.end; ++row) target[row] = std::conj(target[row]);
      }
    }
  }
}

// Entry by entry, for a small part of a symmetric or Hermitian matrix. `to` is column-major.
template <class T>
void copy_across_diagonal(const Block& from, const Block& to) {
  const Index shift = from.triangle.diagonal;
  const T* source = reinterpret_cast<const T*>(from.data);
  for (Index col = 0; col < to.cols; ++col) {
    const Range rows = to.triangle.rows_in(col, {0, to.rows});
    const Range stored = from.triangle.rows_in(col, rows);
    T* target = reinterpret_cast<T*>(to.data) + col * to.col_stride;
    for (Index row = rows.begin; row < rows.end; ++row) {
      const bool is_mirrored = row < stored.begin || row >= stored.end;
      T value = is_mirrored ? source[(col + shift) * from.row_stride + (row - shift) * from.col_stride]
                            : source[row * from.row_stride + col * from.col_stride];
      if constexpr (!std::is_floating_point_v<T>) {
        if ((from.conjugated != to.conjugated) != (is_mirrored && from.hermitian)) value = std::conj(value);
        if (from.hermitian && row == col + shift) value.imag(0);
      }
      target[row] = value;
    }
  }
}

}  // namespace

void copy(const Block& from, const Block& to) {
  if (to.empty()) return;
  if (!to.is_col_major()) return copy(from.transposed(), to.transposed());
  if (is_half(from.type))
    return with_half_type(from.type, [&]<class Stored>(Stored) { copy_general<float, Stored>(from, to); });
  if (const auto general = from.general_part({0, to.rows}, {0, to.cols}))
    return with_type(to.type, [&]<class T>(T) { copy_general<T>(*general, to); });
  constexpr Index few_entries = 1024;
  if (to.rows * to.cols <= few_entries)
    return with_type(to.type, [&]<class T>(T) { copy_across_diagonal<T>(from, to); });
  // Halving leaves ever less that crosses the diagonal.
  const Index row = to.rows > to.cols ? to.rows / 2 : 0;
  const Index col = to.rows > to.cols ? 0 : to.cols / 2;
  copy(from, to.part({0, row > 0 ? row : to.rows}, {0, col > 0 ? col : to.cols}));
  copy(from.part({row, to.rows}, {col, to.cols}), to.part({row, to.rows}, {col, to.cols}));
}

void stream_block(const Block& from, const Block& to) {
  if (from.empty()) return;
  if (!from.is_col_major() || !to.is_col_major()) return stream_block(from.transposed(), to.transposed());
  const Index size = element_bytes(from.type);
  if (from.triangle.covers({0, from.rows}, {0, from.cols}))
    return stream_lines({from.data, from.rows * size, from.cols, from.col_stride * size}, to.data,
                        to.col_stride * size);
  for (Index col = 0; col < from.cols; ++col) {
    const Range rows = from.triangle.rows_in(col, {0, from.rows});
    if (rows.size() > 0)
      stream_lines({from.at(rows.begin, col), rows.size() * size, 1, 0}, to.at(rows.begin, col), 0);
  }
}

void make_real(const Block& block, Index row, Index col) {
  const Index bytes = real_bytes(block.type);
  if (is_complex(block.type)) std::memset(block.at(row, col) + bytes, 0, bytes);
}

}  // namespace hetero::detail
