// Kernels that pack panels and multiply them by one method, built for one device.
#pragma once

#include "opencl/build.hpp"
#include "opencl/pass.hpp"
#include "ops/gemm/kernel_spec.hpp"

namespace hetero::detail {

// A packed panel, from one of its blocks on.
struct PackedPanel {
  SharedBuffer buffer;
  Index first_block = 0;
  Index blocks = 0;  // that the buffer has room for; only emulation asks
};

// The device memory that a method which converts needs in a step. Others have none.
struct Scratch {
  static constexpr Index tally_bytes = 32;

  SharedBuffer tally;
  SharedBuffer results;         // of PanelSizes::scratch_bytes()
  bool judges_by_norm = false;  // see Product
};

// How large a kernel's buffers are, with their padding.
struct PanelSizes {
  const ProgramFacts& facts;
  Type type;

  // Tiles and panels are padded to so many of C's rows, or columns.
  [[nodiscard]] Index block(Axis axis) const {
    return axis == row_axis ? facts.block_rows : facts.block_cols;
  }
  // A's rows count reals.
  [[nodiscard]] Index in_reals(Axis axis, Index size) const {
    return axis == col_axis ? size : size * reals_per_element(type);
  }
  // In real terms of k.
  [[nodiscard]] Index padded_depth(Index depth) const {
    return round_up(in_reals(depth_axis, depth), facts.block_depth);
  }

  [[nodiscard]] Index panel_bytes(Axis axis, const Extent& size) const {
    return in_reals(axis, round_up(size[axis], block(axis))) * padded_depth(size[depth_axis]) *
           facts.packed_bytes;
  }
  [[nodiscard]] Index result_bytes(const Extent& size) const {
    return round_up(size[row_axis], facts.block_rows) * round_up(size[col_axis], facts.block_cols) *
           element_bytes(sum_type(type));
  }
  [[nodiscard]] Index scratch_bytes(const Extent& size) const {
    return result_bytes(size) / real_bytes(sum_type(type)) * facts.scratch_bytes;
  }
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

  [[nodiscard]] PanelSizes sizes() const { return {facts_, type()}; }
  [[nodiscard]] Index block(Axis axis) const { return sizes().block(axis); }
  [[nodiscard]] Index in_reals(Axis axis, Index size) const { return sizes().in_reals(axis, size); }
  [[nodiscard]] Index padded_depth(Index depth) const { return sizes().padded_depth(depth); }

  // Relative, and beyond the rounding of sums to nearest. Matrix units round the running sums of halves
  // towards zero, so those errors add up over a panel instead of cancelling.
  [[nodiscard]] double extra_error(Index depth) const {
    const bool truncates = is_half(type()) && spec_.uses_matrix_units();
    return method().input_error + (truncates ? 0x1p-26 * double(std::min(depth, deepest_panel)) : 0);
  }

  // `from` is part of A for row_axis, and of B's transpose for col_axis.
  virtual void pack(const Launcher& launch, Axis axis, const DeviceBlock& from, const PackedPanel& to,
                    const Scratch& scratch) = 0;

  // `c` is column-major, and size[row_axis] rounded up to whole blocks tall; it holds whole blocks of columns
  // too.
  virtual void multiply(const Launcher& launch, const PackedPanel& a, const PackedPanel& b,
                        const Extent& size, const cl::Buffer& c, bool accumulate, const Scratch& scratch) = 0;

  // A method that converts needs this before all else in a step. Unless it `tries`, it is as if every proof
  // had failed.
  virtual void begin(const Launcher& /*launch*/, const Scratch& /*scratch*/, bool /*tries*/) {}
  // It writes one float here: the terms of k that were redone since the last time, on average over the
  // entries.
  virtual void end_tile(const Launcher& /*launch*/, const Scratch& /*scratch*/,
                        const cl::Buffer& /*redone*/) {}

 protected:
  Multiplier(KernelSpec spec, const Arithmetic& arithmetic, ProgramFacts facts)
      : spec_(std::move(spec)), arithmetic_(arithmetic), facts_(std::move(facts)) {}

 private:
  KernelSpec spec_;
  Arithmetic arithmetic_;
  ProgramFacts facts_;
};

}  // namespace hetero::detail
