// Kernels that pack panels and multiply them by one method, built for one device.
#pragma once

#include "opencl/build.hpp"
#include "opencl/pass.hpp"
#include "ops/gemm/kernel_spec.hpp"

namespace hetero::detail {

// Part of A or B in a buffer, as it lay in the caller's memory. Sizes and strides count elements, and a
// stride may be negative.
struct RawPanel {
  SharedBuffer buffer;
  Index offset = 0;
  Index outer = 0;
  Index depth = 0;
  Index outer_stride = 1;
  Index depth_stride = 1;
  bool conjugated = false;
};

// A packed panel, from one of its blocks on.
struct PackedPanel {
  SharedBuffer buffer;
  Index first_block = 0;
  Index blocks = 0;  // that the buffer has room for; only emulation asks
};

// The device memory that emulation needs in a step. Other methods have none.
struct Scratch {
  static constexpr Index tally_bytes = 32;

  SharedBuffer tally;
  SharedBuffer results;  // ProgramFacts::scratch_bytes for each real of a tile
};

class Multiplier {
 public:
  virtual ~Multiplier() = default;

  [[nodiscard]] const ProgramFacts& facts() const { return facts_; }
  [[nodiscard]] const Arithmetic& arithmetic() const { return arithmetic_; }
  [[nodiscard]] Type type() const { return arithmetic_.type; }
  [[nodiscard]] const KernelSpec& spec() const { return spec_; }
  [[nodiscard]] const Method& method() const { return spec_.method(arithmetic_); }
  [[nodiscard]] virtual std::vector<const BuiltProgram*> programs() const = 0;

  // Tiles and panels are padded to so many of C's rows, or columns.
  [[nodiscard]] Index block(Axis axis) const {
    return axis == row_axis ? facts_.block_rows : facts_.block_cols;
  }
  // A's rows count reals.
  [[nodiscard]] Index in_reals(Axis axis, Index size) const {
    return axis == col_axis ? size : size * reals_per_element(type());
  }
  // In real steps of k.
  [[nodiscard]] Index padded_depth(Index depth) const {
    return round_up(in_reals(depth_axis, depth), facts_.block_depth);
  }
  [[nodiscard]] Index packed_size(Axis axis, Index outer, Index depth) const {
    return in_reals(axis, round_up(outer, block(axis))) * padded_depth(depth) * facts_.packed_bytes;
  }

  // Relative, and beyond the rounding of sums to nearest. Matrix units round the running sums of halves
  // towards zero, so those errors add up over a panel instead of cancelling.
  [[nodiscard]] double extra_error(Index depth) const {
    const bool truncates = is_half(type()) && spec_.uses_matrix_units();
    return method().input_error + (truncates ? 0x1p-26 * double(std::min(depth, deepest_panel)) : 0);
  }

  // A's outer side is row_axis, and B's col_axis.
  virtual void pack(const Launcher& launch, Axis axis, const RawPanel& from, const PackedPanel& to,
                    const Scratch& scratch) = 0;

  // `c` is column-major, and size[row_axis] rounded up to whole blocks tall; it holds whole blocks of columns
  // too.
  virtual void multiply(const Launcher& launch, const PackedPanel& a, const PackedPanel& b,
                        const Extent& size, const cl::Buffer& c, bool accumulate, const Scratch& scratch) = 0;

 protected:
  Multiplier(KernelSpec spec, const Arithmetic& arithmetic, ProgramFacts facts)
      : spec_(std::move(spec)), arithmetic_(arithmetic), facts_(std::move(facts)) {}

 private:
  KernelSpec spec_;
  Arithmetic arithmetic_;
  ProgramFacts facts_;
};

}  // namespace hetero::detail
