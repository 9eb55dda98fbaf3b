#include "core/block.hpp"

#include <cstring>

namespace hetero::detail {
namespace {

// `to` is column-major.
template <class T, class Stored = T>
void copy_general(const Operand& from, const Block& to) {
  // To transpose, read only as many lines at once as a set of the cache can hold.
  const Index band = from.lines_follow_outer() ? to.rows : 8;
  for (Index first = 0; first < to.rows; first += band) {
    for (Index col = 0; col < to.cols; ++col) {
      const Range rows = to.triangle.rows_in(col, {first, std::min(first + band, to.rows)});
      const auto* source = reinterpret_cast<const Stored*>(from.data) + col * from.depth_stride;
      T* target = reinterpret_cast<T*>(to.data) + col * to.col_stride;
      for (Index row = rows.begin; row < rows.end; ++row) target[row] = T(source[row * from.outer_stride]);
      if constexpr (!std::is_floating_point_v<T>) {
        if (from.conjugated == to.conjugated) continue;
        for (Index row = rows.begin; row < rows.end; ++row) target[row] = std::conj(target[row]);
      }
    }
  }
}

}  // namespace

void copy(const Operand& from, const Block& to) {
  if (to.empty()) return;
  if (!to.is_col_major()) return copy(from.transposed(), to.transposed());
  if (from.narrow)
    return with_half_type(*from.narrow, [&]<class Stored>(Stored) { copy_general<float, Stored>(from, to); });
  if (const auto general = from.general_over({0, to.rows}, {0, to.cols}, to.type))
    return with_type(to.type, [&]<class T>(T) { copy_general<T>(*general, to); });
  if (to.rows == 1 && to.cols == 1) {
    std::memcpy(to.data, from.data, real_bytes(to.type));
    return make_real(to, 0, 0);
  }
  // Halving leaves ever less that crosses the diagonal.
  const Index row = to.rows > to.cols ? to.rows / 2 : 0;
  const Index col = to.rows > to.cols ? 0 : to.cols / 2;
  copy(from, to.part({0, row > 0 ? row : to.rows}, {0, col > 0 ? col : to.cols}));
  copy(from.from(row, col, to.type), to.part({row, to.rows}, {col, to.cols}));
}

void make_real(const Block& block, Index row, Index col) {
  const Index bytes = real_bytes(block.type);
  if (is_complex(block.type)) std::memset(block.at(row, col) + bytes, 0, bytes);
}

}  // namespace hetero::detail
