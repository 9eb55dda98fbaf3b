// The multiply for CPUs with vector FMA. A tile of C, three vectors tall and `width` columns wide, stays in
// registers for a whole sliver:
//
//                b0   b1   ...      one broadcast for each column and term of k
//     a[0]      sum  sum   ...
//     a[1]      sum  sum   ...      three vector loads for each term of k
//     a[2]      sum  sum   ...
//
// NEON multiplies by any one lane of a register, so there B is loaded as vectors too.
#pragma once

#include "cpu/matrix_vector.hpp"
#include "cpu/small.hpp"
#include "cpu/strip_arithmetic.hpp"
#include "cpu/thin.hpp"

namespace hetero::detail::HETERO_ISA {

template <class Real, int vector_bytes, int width>
class RegisterTile {
  static constexpr int lanes = vector_bytes / sizeof(Real);
  static constexpr int height = 3 * lanes;
  static constexpr int per_cache_line = 64 / sizeof(Real);
  using Vector = typename VectorOf<Real, lanes>::Type;
  using InMemory = typename VectorOf<Real, lanes>::InMemory;

 public:
  static constexpr RealKernel<Real> table(int block_rows, int block_depth) {
    return {
        height,
        width,
        block_rows,
        block_depth,
        pack_a<Real, height>,
        pack_b<Real, width>,
        multiply,
        Thin<Real, vector_bytes>::multiply,
        Small<Real, vector_bytes>::multiply,
        {StripArithmetic<Real, vector_bytes, 1>::table(), StripArithmetic<Real, vector_bytes, 2>::table()},
        {MatrixVector<Real, vector_bytes, 1>::table(), MatrixVector<Real, vector_bytes, 2>::table()}};
  }

 private:
  [[gnu::always_inline]] static Vector load(const Real* from) {
    return reinterpret_cast<const InMemory*>(from)->value;
  }

#if defined(__aarch64__)
  // Updates columns j and up. With an intrinsic, g++ 12 moves sums from register to register.
  template <int j, int vectors>
  [[gnu::always_inline]] static void update(const Vector (&column)[vectors],
                                            const Vector (&row)[width / lanes],
                                            Vector (&sum)[width][vectors]) {
#pragma GCC unroll 3
    for (int v = 0; v < vectors; ++v) {
      if constexpr (lanes == 4) {
        asm("fmla %0.4s, %1.4s, %2.s[%3]" : "+w"(sum[j][v]) : "w"(column[v]), "w"(row[j / 4]), "n"(j % 4));
      } else {
        asm("fmla %0.2d, %1.2d, %2.d[%3]" : "+w"(sum[j][v]) : "w"(column[v]), "w"(row[j / 2]), "n"(j % 2));
      }
    }
    if constexpr (j + 1 < width) update<j + 1>(column, row, sum);
  }
#endif

  template <int vectors>
  [[gnu::always_inline]] static void term(const Real* a, const Real* b, Vector (&sum)[width][vectors]) {
    Vector column[vectors];
#pragma GCC unroll 3
    for (int v = 0; v < vectors; ++v) column[v] = load(a + v * lanes);
#if defined(__aarch64__)
    Vector row[width / lanes];
#pragma GCC unroll 4
    for (int v = 0; v < width / lanes; ++v) row[v] = load(b + v * lanes);
    update<0>(column, row, sum);
#else
#pragma GCC unroll 8
    for (int j = 0; j < width; ++j) {
#pragma GCC unroll 3
      for (int v = 0; v < vectors; ++v) {
#if defined(__FMA__) && !defined(__AVX512F__) && __GNUC__ >= 15
        // AVX2 has no register to spare. Left to choose the form, g++ 15 keeps spilling the sums.
        Vector total = sum[j][v];
        const Vector factor = b[j] - Vector{};
        if constexpr (sizeof(Real) == sizeof(float)) {
          asm("vfmadd231ps %2, %1, %0" : "+x"(total) : "x"(column[v]), "x"(factor));
        } else {
          asm("vfmadd231pd %2, %1, %0" : "+x"(total) : "x"(column[v]), "x"(factor));
        }
        sum[j][v] = total;
#else
        sum[j][v] += column[v] * b[j];
#endif
      }
    }
#endif
  }

  // `upcoming` is part of B's next sliver, which comes from the shared cache and is fetched on the way.
  template <int vectors>
  [[gnu::noinline]] static void tile(Index depth, Real alpha, const Real* a, const Real* b,
                                     const Real* upcoming, Real beta, Real* c, Index ldc) {
    Vector sum[width][vectors] = {};
    constexpr int unrolled = 4;
    constexpr int terms_ahead = 8;
    const auto terms = [&]() __attribute__((always_inline)) {
#pragma GCC unroll 4
      for (int u = 0; u < unrolled; ++u) {
        if constexpr (vector_bytes == 64) {
          for (int v = 0; v < vectors; ++v) __builtin_prefetch(a + (u + terms_ahead) * height + v * lanes);
        }
        term<vectors>(a + u * height, b + u * width, sum);
      }
      a += unrolled * height;
      b += unrolled * width;
    };
    Index left = depth;
    // One column of C at a time, so that its misses do not crowd out the loads of A.
    for (int j = 0; j < width && left >= 2 * unrolled; ++j, left -= 2 * unrolled) {
      for (int i = 0; i < vectors * lanes; i += per_cache_line) __builtin_prefetch(c + j * ldc + i, 1, 2);
      __builtin_prefetch(c + j * ldc + vectors * lanes - 1, 1, 2);
      terms();
      terms();
    }
    for (; left >= unrolled; left -= unrolled, upcoming += per_cache_line) {
      __builtin_prefetch(upcoming, 0, 2);
      terms();
    }
    for (; left > 0; --left, a += height, b += width) term<vectors>(a, b, sum);
#pragma GCC unroll 8
    for (int j = 0; j < width; ++j) {
#pragma GCC unroll 3
      for (int v = 0; v < vectors; ++v) {
        Real* to = c + j * ldc + v * lanes;
        Vector value = sum[j][v] * alpha;
        if (beta != 0) value += load(to) * beta;
        reinterpret_cast<InMemory*>(to)->value = value;
      }
    }
  }

  static void short_tile(Index rows, Index depth, Real alpha, const Real* a, const Real* b,
                         const Real* upcoming, Real beta, Real* c, Index ldc) {
    const auto run = rows > 2 * lanes ? tile<3> : rows > lanes ? tile<2> : tile<1>;
    run(depth, alpha, a, b, upcoming, beta, c, ldc);
  }

  static void ragged_tile(Index rows, Index cols, Index depth, Real alpha, const Real* a, const Real* b,
                          Real beta, Real* c, Index ldc) {
    alignas(vector_bytes) Real product[width * height];
    short_tile(rows, depth, alpha, a, b, b, 0, product, height);
    for (Index j = 0; j < cols; ++j, c += ldc) {
      const Real* from = product + j * height;
      for (Index i = 0; i < rows; ++i) c[i] = beta == 0 ? from[i] : from[i] + beta * c[i];
    }
  }

  static void multiply(Index rows, Index cols, Index depth, Real alpha, const Real* a, const Real* b,
                       Real beta, Real* c, Index ldc) {
    const Index sliver_size = width * depth;
    const Index fetched_per_tile = depth / 4 * per_cache_line * 3 / 4;
    for (Index j = 0; j < cols; j += width, b += sliver_size, c += width * ldc) {
      Index fetched = 0;
      for (Index i = 0; i < rows; i += height, fetched += fetched_per_tile) {
        const Index tall = smaller(height, rows - i);
        const Real* upcoming = fetched < sliver_size ? b + sliver_size + fetched : b;
        if (tall % lanes == 0 && cols - j >= width) {
          short_tile(tall, depth, alpha, a + i * depth, b, upcoming, beta, c + i, ldc);
        } else {
          ragged_tile(tall, smaller(width, cols - j), depth, alpha, a + i * depth, b, beta, c + i, ldc);
        }
      }
    }
  }
};

}  // namespace hetero::detail::HETERO_ISA
