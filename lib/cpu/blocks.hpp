// A problem seen through one CPU kernel: packs and multiplies blocks of it. Rows and depth count Reals, so
// a complex problem has twice as many of each (see cpu_kernel.hpp).
#pragma once

#include "core/cpu_tile.hpp"
#include "core/merge.hpp"
#include "core/problem.hpp"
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

  void pack_b(Range cols, Range depth, Real* packed) const { pack(col_axis, cols, depth, packed); }

  // Packs these rows of A, and updates their block of C. False if `pause` ended it early.
  bool multiply(Range rows, Range cols, Range depth, Real* packed_a, const Real* packed_b,
                const Pause& pause) const {
    if (problem_.triangle && problem_.triangle.trimmed({elements(rows), cols, depth}).empty()) return true;
    pack(row_axis, elements(rows), depth, packed_a);
    Real beta = depth.begin == 0 ? Real(problem_.beta.real()) : 1;
    if (depth.begin == 0 && problem_.beta.imag() != 0) {
      scale(problem_.part({elements(rows), cols, {}}));
      beta = 1;
    }
    const Real alpha = problem_.alpha.imag() == 0 ? Real(problem_.alpha.real()) : 1;
    for (Index col = cols.begin; col < cols.end; col += cols_between_pauses) {
      const Packed block{{rows, {col, std::min(cols.end, col + cols_between_pauses)}, depth},
                         alpha,
                         packed_a,
                         packed_b + (col - cols.begin) * depth.size(),
                         beta};
      problem_.triangle.covers(elements(rows), block.box.cols) ? update(block, rows, block.box.cols)
                                                               : update_triangle(block);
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

  // What crosses a diagonal goes through the stack, in pieces of one sliver by so many.
  static constexpr Index widest_sliver = 96;
  static constexpr Index piece = 8;

  struct Packed {
    Box box;
    Real alpha;
    const Real* a;
    const Real* b;
    Real beta;
  };

  [[nodiscard]] Range elements(Range reals) const {
    return reals_ == 1 ? reals : Range{reals.begin / 2, reals.end / 2};
  }

  // `outer` counts elements.
  void pack(Axis axis, Range outer, Range depth, Real* packed) const {
    const Range terms = elements(depth);
    const auto general = problem_.operand(axis).general_part(outer, terms);
    if (!general) return pack_across_diagonal(axis, outer, terms, packed);
    pack_general(axis, *general, packed);
  }

  void pack_general(Axis axis, const Block& operand, Real* packed) const {
    // The kernels take a real alpha, so a complex one goes into B.
    const Scalar scale = problem_.alpha.imag() == 0 ? 1 : problem_.alpha;
    const PackSource<Real> source{reinterpret_cast<const Real*>(operand.data),
                                  operand.row_stride * reals_,
                                  operand.col_stride * reals_,
                                  reals_ == 2,
                                  operand.conjugated,
                                  Real(scale.real()),
                                  Real(scale.imag())};
    axis == row_axis ? kernel_.pack_a(source, operand.rows * reals_, operand.cols * reals_, packed)
                     : kernel_.pack_b(source, operand.rows, operand.cols * reals_, packed);
  }

  [[gnu::noinline]] void pack_across_diagonal(Axis axis, Range outer, Range terms, Real* packed) const {
    const Block& operand = problem_.operand(axis);
    const Index width = axis == row_axis ? kernel_.sliver_rows : kernel_.sliver_cols;
    const Index per_sliver = axis == row_axis ? width / reals_ : width;
    alignas(64) std::byte filled_in[widest_sliver * piece * 2 * sizeof(Real)];
    for (Index first = outer.begin; first < outer.end; first += per_sliver) {
      const Range sliver = outer.clipped_to({first, first + per_sliver});
      const Range crossing{sliver.begin - operand.triangle.diagonal, sliver.end - operand.triangle.diagonal};
      for (Index term = terms.begin, end = 0; term < terms.end; term = end) {
        end = std::min(terms.end, term < crossing.begin ? crossing.begin
                                  : term < crossing.end ? term + piece
                                                        : terms.end);
        const Block block{problem_.type, filled_in, sliver.size(), end - term, 1, per_sliver};
        const auto general = operand.general_part(sliver, {term, end});
        if (!general) copy(operand.part(sliver, {term, end}), block);
        pack_general(axis, general.value_or(block), packed);
        packed += width * block.cols * reals_;
      }
    }
  }

  // `rows` begin with a sliver, and `cols` do so too or lie within one.
  void multiply_into(const Packed& block, Range rows, Range cols, Real alpha, Real beta, Real* c,
                     Index ldc) const {
    const Index depth = block.box.depth.size();
    const Index col = cols.begin - block.box.cols.begin;
    const Index in_sliver = col == 0 ? 0 : col % kernel_.sliver_cols;
    kernel_.multiply(rows.size(), cols.size(), depth, alpha,
                     block.a + (rows.begin - block.box.rows.begin) * depth,
                     block.b + (col - in_sliver) * depth + in_sliver, beta, c, ldc);
  }

  void update(const Packed& block, Range rows, Range cols) const {
    const Index ldc = problem_.ldc * reals_;
    multiply_into(block, rows, cols, block.alpha, block.beta,
                  reinterpret_cast<Real*>(problem_.c) + rows.begin + cols.begin * ldc, ldc);
  }

  [[gnu::noinline]] void update_triangle(const Packed& block) const {
    const Index height = kernel_.sliver_rows;
    const Index width = std::min<Index>(piece, kernel_.sliver_cols);
    alignas(64) Real product[widest_sliver * piece];
    for (Index col = block.box.cols.begin; col < block.box.cols.end; col += width) {
      const Range cols = block.box.cols.clipped_to({col, col + width});
      Range inside{};
      for (Index row = block.box.rows.begin; row < block.box.rows.end; row += height) {
        const Range rows = block.box.rows.clipped_to({row, row + height});
        if (problem_.triangle.covers(elements(rows), cols)) {
          inside = {inside.size() > 0 ? inside.begin : row, rows.end};
        } else if (!problem_.triangle.complement().covers(elements(rows), cols)) {
          multiply_into(block, rows, cols, 1, 0, product, height);
          Problem target = problem_.part({elements(rows), cols, {}});
          target.alpha = block.alpha;
          target.beta = block.beta;
          merge(target, reinterpret_cast<const std::byte*>(product), height / reals_);
        }
      }
      if (inside.size() > 0) update(block, inside, cols);
    }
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
