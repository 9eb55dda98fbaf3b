// A block's entries as numbers of their own type, for code that goes through them one by one.
#pragma once

#include "core/block.hpp"

namespace hetero::detail {

template <class T>
using RealOf = decltype(std::abs(T{}));

// std::conj would make a real number complex.
template <class T>
T conjugate_if(bool conjugates, T value) {
  if constexpr (std::is_floating_point_v<T>) {
    return value;
  } else {
    return conjugates ? std::conj(value) : value;
  }
}
template <class T>
T conjugate(T value) {
  return conjugate_if(true, value);
}

// |re| + |im|, by which LAPACK chooses pivots.
template <class T>
RealOf<T> magnitude(T value) {
  return std::abs(std::real(value)) + std::abs(RealOf<T>(std::imag(value)));
}

template <class T>
struct Entries : Block {
  explicit Entries(const Block& block) : Block(block) {}

  // As it is stored.
  T& operator()(Index row, Index col = 0) const {
    return reinterpret_cast<T*>(data)[row * row_stride + col * col_stride];
  }
  [[nodiscard]] T value(Index row, Index col = 0) const {
    return conjugate_if(conjugated, (*this)(row, col));
  }
  void set(Index row, Index col, T value) const { (*this)(row, col) = conjugate_if(conjugated, value); }
};

}  // namespace hetero::detail
