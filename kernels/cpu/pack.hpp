// Packs A and B into slivers (see cpu_kernel.hpp), padding the last one with zeros. Each instruction set
// compiles its own copy, in its own namespace, so nothing here may call an inline function from elsewhere.
#pragma once

#include "cpu/cpu_kernel.hpp"

namespace hetero::detail::HETERO_ISA {

using Index = std::int64_t;

constexpr Index smaller(Index a, Index b) { return a < b ? a : b; }

template <class Real, int lanes>
struct VectorOf {
  using Type [[gnu::vector_size(lanes * sizeof(Real))]] = Real;
  // For loads and stores at any address. g++ 12 would split a memcpy in halves, and stall on joining them.
  struct [[gnu::packed, gnu::may_alias]] InMemory {
    Type value;
  };
};

// The source's lines run along the slivers' width. Whole lines are read in order, to suit the prefetcher.
template <class Real, int width>
void pack_along(const Real* source, Index stride, Index slivers, Index depth, Real* packed) {
  constexpr Index lines_ahead = 4;
  constexpr int per_cache_line = 64 / sizeof(Real);
  for (Index p = 0; p < depth; ++p) {
    for (Index s = 0; s < slivers; ++s) {
      const Real* from = source + p * stride + s * width;
      for (int i = 0; i < width; i += per_cache_line) __builtin_prefetch(from + lines_ahead * stride + i);
      __builtin_memcpy(packed + (s * depth + p) * width, from, width * sizeof(Real));
    }
  }
}

// Of the squares that are transposed in registers.
#if defined(__aarch64__)
template <class Real>
constexpr int square_side = 16 / sizeof(Real);
#else
template <class Real>
constexpr int square_side = 4;
#endif

template <class Real>
[[gnu::always_inline]] inline void transpose_2x2(const Real* from, Index from_stride, Real* to,
                                                 Index to_stride) {
  using InMemory = typename VectorOf<Real, 2>::InMemory;
  const auto first = reinterpret_cast<const InMemory*>(from)->value;
  const auto second = reinterpret_cast<const InMemory*>(from + from_stride)->value;
  reinterpret_cast<InMemory*>(to)->value = __builtin_shufflevector(first, second, 0, 2);
  reinterpret_cast<InMemory*>(to + to_stride)->value = __builtin_shufflevector(first, second, 1, 3);
}

template <class Real>
[[gnu::always_inline]] inline void transpose_4x4(const Real* from, Index from_stride, Real* to,
                                                 Index to_stride) {
  if constexpr (square_side<Real> == 2) {
    for (int i = 0; i < 4; i += 2) {
      for (int j = 0; j < 4; j += 2)
        transpose_2x2(from + i * from_stride + j, from_stride, to + j * to_stride + i, to_stride);
    }
    return;
  }
  using InMemory = typename VectorOf<Real, 4>::InMemory;
  typename VectorOf<Real, 4>::Type line[4];
  for (int i = 0; i < 4; ++i) line[i] = reinterpret_cast<const InMemory*>(from + i * from_stride)->value;
  const auto even01 = __builtin_shufflevector(line[0], line[1], 0, 4, 2, 6);
  const auto odd01 = __builtin_shufflevector(line[0], line[1], 1, 5, 3, 7);
  const auto even23 = __builtin_shufflevector(line[2], line[3], 0, 4, 2, 6);
  const auto odd23 = __builtin_shufflevector(line[2], line[3], 1, 5, 3, 7);
  line[0] = __builtin_shufflevector(even01, even23, 0, 1, 4, 5);
  line[1] = __builtin_shufflevector(odd01, odd23, 0, 1, 4, 5);
  line[2] = __builtin_shufflevector(even01, even23, 2, 3, 6, 7);
  line[3] = __builtin_shufflevector(odd01, odd23, 2, 3, 6, 7);
  for (int i = 0; i < 4; ++i) reinterpret_cast<InMemory*>(to + i * to_stride)->value = line[i];
}

// The source's lines run along the depth. The next few lines are fetched while as many are transposed.
template <class Real, int width>
void pack_across(const Real* source, Index stride, Index slivers, Index depth, Real* packed) {
  constexpr int side = square_side<Real>;
  static_assert(width % side == 0);
  for (Index i = 0; i < slivers * width; i += side) {
    const Real* from = source + i * stride;
    Real* to = packed + i / width * width * depth + i % width;
    Index p = 0;
    for (; p + side <= depth; p += side) {
      for (int line = side; line < 2 * side; ++line) __builtin_prefetch(from + line * stride + p);
      side == 2 ? transpose_2x2(from + p, stride, to + p * width, width)
                : transpose_4x4(from + p, stride, to + p * width, width);
    }
    for (; p < depth; ++p) {
      for (int line = 0; line < side; ++line) to[p * width + line] = from[line * stride + p];
    }
  }
}

template <class Real, int width>
void clear_last_sliver(Index outer, Index depth, Real* packed) {
  if (outer % width != 0) {
    __builtin_memset(packed + outer / width * width * depth, 0, width * depth * sizeof(Real));
  }
}

template <class Real, int width>
void pack_real(const PackSource<Real>& source, Index outer, Index depth, Real* packed) {
  const Index slivers = outer / width;
  if (source.outer_stride == 1) {
    pack_along<Real, width>(source.data, source.depth_stride, slivers, depth, packed);
  } else {
    pack_across<Real, width>(source.data, source.outer_stride, slivers, depth, packed);
  }
  const Index rest = outer % width;
  if (rest == 0) return;
  const Real* from = source.data + slivers * width * source.outer_stride;
  Real* to = packed + slivers * width * depth;
  for (Index p = 0; p < depth; ++p, from += source.depth_stride, to += width) {
    for (Index i = 0; i < rest; ++i) to[i] = from[i * source.outer_stride];
  }
}

// Calls store(i, term, re, im) for each complex element of each sliver, with `term` at the first of the
// element's two terms of k.
template <class Real, int width, int elements_per_sliver, class Store>
void pack_complex(const PackSource<Real>& source, Index elements, Index depth, Real* packed, Store store) {
  const Real sign = source.conjugated ? -1 : 1;
  for (Index first = 0; first < elements; first += elements_per_sliver, packed += width * depth) {
    const Index count = smaller(elements_per_sliver, elements - first);
    for (Index p = 0; p < depth / 2; ++p) {
      const Real* from = source.data + first * source.outer_stride + p * source.depth_stride;
      for (Index i = 0; i < count; ++i, from += source.outer_stride) {
        store(i, packed + 2 * p * width, from[0], sign * from[1]);
      }
    }
  }
}

template <class Real, int width>
void pack_a(const PackSource<Real>& source, Index rows, Index depth, Real* packed) {
  clear_last_sliver<Real, width>(rows, depth, packed);
  if (!source.is_complex) return pack_real<Real, width>(source, rows, depth, packed);
  pack_complex<Real, width, width / 2>(source, rows / 2, depth, packed,
                                       [](Index i, Real* term, Real re, Real im) {
                                         term[2 * i] = re;
                                         term[2 * i + 1] = im;
                                         term[width + 2 * i] = -im;
                                         term[width + 2 * i + 1] = re;
                                       });
}

template <class Real, int width>
void pack_b(const PackSource<Real>& source, Index cols, Index depth, Real* packed) {
  clear_last_sliver<Real, width>(cols, depth, packed);
  if (!source.is_complex) return pack_real<Real, width>(source, cols, depth, packed);
  const Real x = source.scale_real;
  const Real y = source.scale_imag;
  // Multiplying by 1 + 0i would turn an infinity into NaN.
  const bool scaled = x != 1 || y != 0;
  pack_complex<Real, width, width>(source, cols, depth, packed, [=](Index j, Real* term, Real re, Real im) {
    term[j] = scaled ? x * re - y * im : re;
    term[width + j] = scaled ? x * im + y * re : im;
  });
}

}  // namespace hetero::detail::HETERO_ISA
