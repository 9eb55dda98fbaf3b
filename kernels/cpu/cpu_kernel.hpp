// All that crosses from a build for one instruction set to the rest of the library: plain data and plain
// functions. Anything inline here would be compiled under several instruction sets and merged by the linker.
#pragma once

#include <cstdint>

namespace hetero::detail {

inline constexpr int thin_cols = 4;

// Part of A or B. Element (i, p) is at data + i * outer_stride + p * depth_stride, counted in Reals.
template <class Real>
struct PackSource {
  const Real* data;
  std::int64_t outer_stride;
  std::int64_t depth_stride;
  bool is_complex;
  bool conjugated;
  Real scale_real;  // a complex B is multiplied by this as it is packed
  Real scale_imag;
};

// C = alpha * A * B + beta * C on real matrices where they lie. A and C are column-major.
template <class Real>
struct SmallProduct {
  std::int64_t rows;
  std::int64_t cols;
  std::int64_t depth;
  Real alpha;
  const Real* a;
  std::int64_t lda;
  const Real* b;
  std::int64_t b_depth_stride;
  std::int64_t b_col_stride;
  Real beta;
  Real* c;
  std::int64_t ldc;
};

// The caller's side of a copy to or from strips. Strides count elements. One is 1, or the second is -1.
struct StripSource {
  void* data;
  std::int64_t lane_stride;
  std::int64_t term_stride;
  bool conjugated;
};

// The element f(i, p) is at data + i * stride + p * depth_stride, counted in elements.
struct Factors {
  const void* data;
  std::int64_t stride;
  std::int64_t depth_stride;
};

// Several strips, `pitch` bytes apart.
struct Strips {
  void* data;
  std::int64_t pitch;
};

// What solving and factoring are made of. A strip is a row of terms, x[0], x[1] and so on, and a term is a
// few vectors. Each lane is a problem of its own: a right-hand side, or a row of a panel.
struct StripKernel {
  using Index = std::int64_t;

  int lanes;
  int term_bytes;
  // `count` lanes, in as many strips as that takes. The last is padded with zeros.
  void (*load)(const StripSource& from, Index count, Index terms, Strips to);
  void (*store)(Strips from, Index count, Index terms, const StripSource& to);
  // Between some terms of one lane and an array of elements, which has those terms at the same indexes.
  void (*read_lane)(Strips strips, Index lane, Index first, Index last, void* to);
  void (*write_lane)(Strips strips, Index lane, Index first, Index last, const void* from);

  // For i from first to last: x[i] -= f(i, p) * x[p], for each p < first.
  void (*subtract)(void* strip, Index first, Index last, const Factors& f);
  // For i from first to last: the same for each p < i, and then x[i] /= f(i, i) unless `unit`.
  void (*solve)(void* strip, Index first, Index last, const Factors& f, bool unit);
  // The inverse of solving from term 0.
  void (*multiply)(void* strip, Index last, const Factors& f, bool unit);

  // Factors the square of the first `count` lanes and terms as L * adjoint(L), with a lane for each row.
  // Returns how many of its pivots were positive, and stops at the first that is not.
  Index (*cholesky)(void* strip, Index count);
  // In the strips that hold lanes `first` to `last`: x[term] /= row[term] unless that is zero, and then
  // x[i] -= row[i] * x[term] for each later i < terms.
  void (*eliminate)(Strips strips, Index first, Index last, Index term, Index terms, const void* row);
  // The first of those lanes whose |re| + |im| at this term is greatest, and that magnitude. NaN counts as 0.
  Index (*largest)(Strips strips, Index first, Index last, Index term, double* magnitude);
};

// Columns of a matrix, `stride` elements apart.
struct Columns {
  const void* data;
  std::int64_t rows;
  std::int64_t cols;
  std::int64_t stride;
};

// What the panels that wait for memory are made of. Vectors have no gaps.
struct VectorKernel {
  // y += A * x unless x is null, and z += adjoint(A) * u unless u is null. It reads A once for both.
  void (*multiply)(const Columns& a, const void* x, void* y, const void* u, void* z);
  // The greatest magnitude of a real or an imaginary part; NaN if there is one.
  double (*largest)(const void* x, std::int64_t count);
};

// Packed operands are slivers of `sliver_rows` rows of A, or `sliver_cols` columns of B, each stored one
// term of k after another. A complex product is packed as a real one with twice the rows and twice the
// depth, and all sizes here count those real rows and terms:
//
//     | re(a)  -im(a) |   | re(b) |   | re(ab) |
//     | im(a)   re(a) | * | im(b) | = | im(ab) |
template <class Real>
struct RealKernel {
  int sliver_rows;
  int sliver_cols;
  int block_rows;   // so that a packed block of A stays in the L2 cache
  int block_depth;  // so that a sliver of B stays in the L1 cache
  void (*pack_a)(const PackSource<Real>& source, std::int64_t rows, std::int64_t depth, Real* packed);
  void (*pack_b)(const PackSource<Real>& source, std::int64_t cols, std::int64_t depth, Real* packed);
  // C = alpha * A * B + beta * C, with C column-major, and not read when beta is 0.
  void (*multiply)(std::int64_t rows, std::int64_t cols, std::int64_t depth, Real alpha, const Real* a,
                   const Real* b, Real beta, Real* c, std::int64_t ldc);
  // C += A * B for a real A that is not packed, and up to thin_cols columns. B and C are column-major,
  // without gaps.
  void (*multiply_thin)(const PackSource<Real>& a, std::int64_t rows, std::int64_t cols, std::int64_t depth,
                        const Real* b, Real* c);
  void (*multiply_small)(const SmallProduct<Real>& product);
  StripKernel strips[2];  // for real elements, and for complex ones
  VectorKernel vectors[2];
};

struct CpuKernel {
  const char* name;
  RealKernel<float> f32;
  RealKernel<double> f64;
  // How many times faster than another one core of such a CPU may be. Tasks are that many times smaller, so
  // that the fast cores take more of them instead of waiting.
  int core_speed_ratio = 1;
};

extern const CpuKernel baseline_kernel;
#if defined(__x86_64__) || defined(_M_X64)
extern const CpuKernel avx2_kernel;
extern const CpuKernel avx512_kernel;
#elif defined(__aarch64__)
extern const CpuKernel neon_kernel;
#endif

}  // namespace hetero::detail
