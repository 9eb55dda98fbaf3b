// A problem seen through one CPU kernel: packs and multiplies blocks of it. Rows and depth count Reals, so
// a complex problem has twice as many of each (see cpu_kernel.hpp).
#pragma once

#include "core/cpu_tile.hpp"
#include "core/merge.hpp"
#include "cpu/cpu_kernel.hpp"

namespace hetero::detail {

template <class Real>
class Blocks {
 public:
  Blocks(const Problem& problem, const RealKernel<Real>& kernel)
      : problem_(problem),
        kernel_(kernel),
        reals_(reals_per_element(problem.type)),
        depth_blocks_(ceil_div(problem.k * reals_, kernel.block_depth)),
        col_blocks_(ceil_div(problem.n, most_cols_in_round)) {
    const Index deepest_round =
        ceil_div(ceil_div(problem.k * reals_, depth_grain), depth_blocks_) * depth_grain;
    packed_a_size_ =
        padded(std::min<Index>(row_slivers() * kernel.sliver_rows, kernel.block_rows) * deepest_round);
    packed_b_size_ = padded(widest_round() * deepest_round);
  }

  [[nodiscard]] const RealKernel<Real>& kernel() const { return kernel_; }
  [[nodiscard]] Index rows() const { return problem_.m * reals_; }
  [[nodiscard]] Index row_slivers() const { return ceil_div(rows(), kernel_.sliver_rows); }
  [[nodiscard]] Index fewest_row_blocks() const { return ceil_div(rows(), kernel_.block_rows); }

  // A round packs one block of B and multiplies all of A's rows by it.
  struct Round {
    Range cols;
    Range depth;
  };
  [[nodiscard]] Index rounds() const { return depth_blocks_ * col_blocks_; }
  [[nodiscard]] Round round(Index index) const {
    return {part_of(problem_.n, col_blocks_, index / depth_blocks_, kernel_.sliver_cols),
            part_of(problem_.k * reals_, depth_blocks_, index % depth_blocks_, depth_grain)};
  }

  [[nodiscard]] Index widest_round() const {
    return ceil_div(ceil_div(problem_.n, kernel_.sliver_cols), col_blocks_) * kernel_.sliver_cols;
  }
  [[nodiscard]] Index packed_a_size() const { return packed_a_size_; }
  [[nodiscard]] Index packed_b_size() const { return packed_b_size_; }

  void pack_b(Range cols, Range depth, Real* packed) const {
    kernel_.pack_b(source(problem_.b, cols.begin, depth.begin), cols.size(), depth.size(), packed);
  }

  // Packs these rows of A, and updates their block of C. False if `pause` ended it early.
  bool multiply(Range rows, Range cols, Range depth, Real* packed_a, const Real* packed_b,
                const Pause& pause) const {
    kernel_.pack_a(source(problem_.a, rows.begin / reals_, depth.begin), rows.size(), depth.size(), packed_a);
    Real beta = depth.begin == 0 ? Real(problem_.beta.real()) : 1;
    if (depth.begin == 0 && problem_.beta.imag() != 0) {
      scale(problem_.part({{rows.begin / reals_, rows.end / reals_}, cols, {}}));
      beta = 1;
    }
    const Real alpha = problem_.alpha.imag() == 0 ? Real(problem_.alpha.real()) : 1;
    const Index ldc = problem_.ldc * reals_;
    for (Index col = cols.begin; col < cols.end; col += cols_between_pauses) {
      kernel_.multiply(rows.size(), std::min(cols_between_pauses, cols.end - col), depth.size(), alpha,
                       packed_a, packed_b + (col - cols.begin) * depth.size(), beta,
                       reinterpret_cast<Real*>(problem_.c) + rows.begin + col * ldc, ldc);
      if (pause && !pause()) return false;
    }
    return true;
  }

  // The whole problem on this thread. `workspace` holds packed_a_size() + packed_b_size() Reals.
  bool multiply_alone(Real* workspace, const Pause& pause) const {
    Real* packed_b = workspace + packed_a_size();
    const Index row_blocks = fewest_row_blocks();
    for (Index index = 0; index < rounds(); ++index) {
      const auto [cols, depth] = round(index);
      pack_b(cols, depth, packed_b);
      for (Index block = 0; block < row_blocks; ++block) {
        const Range block_rows = part_of(rows(), row_blocks, block, kernel_.sliver_rows);
        if (!multiply(block_rows, cols, depth, workspace, packed_b, pause)) return false;
      }
    }
    return true;
  }

 private:
  static constexpr Index most_cols_in_round = 2112;  // a packed block of B of a few MiB, for the L3 cache
  static constexpr Index cols_between_pauses = 96;   // a multiple of every kernel's sliver
  static constexpr Index depth_grain = 4;            // the kernels' unrolling; keeps complex pairs whole

  static Index padded(Index size) { return round_up(size, 64 / sizeof(Real)); }

  [[nodiscard]] PackSource<Real> source(const Operand& operand, Index outer, Index real_depth) const {
    // The kernels take a real alpha, so a complex one goes into B.
    const Scalar scale = problem_.alpha.imag() == 0 ? 1 : problem_.alpha;
    return {reinterpret_cast<const Real*>(operand.from(outer, real_depth / reals_, problem_.type).data),
            operand.outer_stride * reals_,
            operand.depth_stride * reals_,
            reals_ == 2,
            operand.conjugated,
            Real(scale.real()),
            Real(scale.imag())};
  }

  Problem problem_;
  const RealKernel<Real>& kernel_;
  Index reals_;
  Index depth_blocks_;
  Index col_blocks_;
  Index packed_a_size_;
  Index packed_b_size_;
};

}  // namespace hetero::detail
