// The pack and multiply kernels of one spec, built for one device.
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

// As kernels/opencl/operand.cl takes them.
inline cl_uint operand_flags(Type type, bool conjugated) {
  constexpr cl_uint complex_flag = 1;
  constexpr cl_uint conjugate_flag = 2;
  return is_complex(type) ? complex_flag | (conjugated ? conjugate_flag : 0) : 0;
}

// A packed panel, from one of its blocks on.
struct PackedPanel {
  SharedBuffer buffer;
  Index first_block = 0;
};

class GemmKernels {
 public:
  GemmKernels(const Connection& connection, const KernelSpec& spec, const Arithmetic& arithmetic,
              BuiltProgram::From from);

  static std::string source_of(const KernelSpec& spec);
  static std::string options_of(const KernelSpec& spec, const Traits& device, const Arithmetic& arithmetic);

  [[nodiscard]] ProgramFacts facts() const;
  [[nodiscard]] const BuiltProgram& program() const { return program_; }
  [[nodiscard]] Type type() const { return arithmetic_.type; }
  [[nodiscard]] bool rounds_to_tf32() const {
    return spec_.name == matrix_unit_kernel && arithmetic_.wants_tf32();
  }

  // How many of C's rows, or columns, one work-group covers.
  [[nodiscard]] Index block(Axis axis) const;
  [[nodiscard]] Index packed_size(Axis axis, Index outer, Index depth) const;

  // A's outer side is row_axis, and B's col_axis.
  void pack(const Launcher& launch, Axis axis, const RawPanel& from, const PackedPanel& to);

  // `c` is column-major, and `rows` rounded up to whole blocks tall; it holds whole blocks of columns too.
  void multiply(const Launcher& launch, const PackedPanel& a, const PackedPanel& b, Index rows, Index cols,
                Index depth, const cl::Buffer& c, bool accumulate);

 private:
  [[nodiscard]] Index real_block(Axis axis) const { return blocks_[axis]; }
  [[nodiscard]] Index padded_depth(Index depth) const;

  KernelSpec spec_;
  Arithmetic arithmetic_;
  Extent blocks_;
  Index patch_;
  BuiltProgram program_;
  std::array<cl::Kernel, 2> pack_;
  cl::Kernel multiply_;
  std::size_t pack_group_side_ = 1;
};

}  // namespace hetero::detail
