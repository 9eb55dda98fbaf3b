// The kernels of kernels/opencl/dense, built for one device and one type.
#pragma once

#include "executor/work.hpp"
#include "opencl/kernel_choice.hpp"
#include "opencl/pass.hpp"
#include "ops/dense/backend.hpp"
#include "ops/device/dense_variant.hpp"

namespace hetero::detail {

class DenseKernels {
 public:
  // What each launch is given beside its matrices.
  struct Launch {
    const Launcher& enqueue;
    const cl::Buffer& state;
    bool skips_after_bad_pivot = false;
  };

  // What an LU panel of so many rows needs, in each of two buffers.
  static Index panel_scratch_bytes(Index rows) { return std::max<Index>(4 * rows, 16 << 10); }

  static std::string source_of(Type type);
  static std::string options_of(const Traits& device, Type type, const DenseVariant& variant);

  DenseKernels(const Connection& connection, Type type, const DenseVariant& variant, BuiltProgram::From from);

  [[nodiscard]] std::array<const BuiltProgram*, 1> programs() const { return {&program_}; }

  // to = alpha * from, or to += that.
  void combine(const Launch& launch, const DeviceBlock& to, const DeviceBlock& from, Scalar alpha = 1,
               bool adds = false, Direction direction = Direction::forwards);
  void set_identity(const Launch& launch, const DeviceBlock& to, Index first_row);
  // With several slices of k, `c` is the first of as many matrices side by side.
  void update(const Launch& launch, const DeviceBlock& c, const DeviceBlock& a, const DeviceBlock& b,
              double alpha, bool adds, Index slices = 1);
  void add_slices(const Launch& launch, const DeviceBlock& c, const DeviceBlock& sums, bool adds);
  void substitute(const Launch& launch, TriangleProblem::Way way, const DeviceBlock& t, const DeviceBlock& b);
  void swap_rows(const Launch& launch, const DeviceBlock& a, Range rows, Direction direction);
  void factor_lu_panel(const Launch& launch, const DeviceBlock& panel, const cl::Buffer& places,
                       const cl::Buffer& offers);
  void factor_cholesky_block(const Launch& launch, const DeviceBlock& lower);
  void factor_qr_panel(const Launch& launch, const DeviceBlock& panel, const DeviceBlock& tau,
                       const DeviceBlock& boards);
  void unpack_reflectors(const Launch& launch, const DeviceBlock& factors, const DeviceBlock& tau,
                         const DeviceBlock& v, const DeviceBlock& s);
  // For these two, `matrices` are the buffers of the blocks.
  void factor_ldl_panel(const Launch& launch, const LdlPanel& panel, std::span<const SharedBuffer> matrices,
                        const cl::Buffer& offers);
  void reduce_panel(const Launch& launch, const ReductionPanel& panel, std::span<const SharedBuffer> matrices,
                    const Block& sums);
  void count_redone(const Launch& launch, const cl::Buffer& terms, double flops_per_term);
  void end_run(const Launch& launch);

 private:
  void in_groups(const Launch& launch, const cl::Kernel& kernel, Index across, Index down = 1) const;
  void for_each_entry(const Launch& launch, const cl::Kernel& kernel, const Block& block) const;
  void for_held_columns(const Launch& launch, const cl::Kernel& kernel, const Block& block) const;

  const Type type_;
  const DenseVariant variant_;
  const Index group_ = variant_.group;
  BuiltProgram program_;
  cl::Kernel combine_ = program_.kernel("combine");
  cl::Kernel set_identity_ = program_.kernel("set_identity");
  cl::Kernel update_ = program_.kernel("update");
  cl::Kernel substitute_ = program_.kernel("substitute");
  cl::Kernel swap_rows_ = program_.kernel("swap_rows");
  cl::Kernel eliminate_ = program_.kernel("eliminate");
  std::vector<cl::Kernel> factor_strips_;
  cl::Kernel cholesky_ = program_.kernel("cholesky");
  cl::Kernel add_slices_ = program_.kernel("add_slices");
  cl::Kernel reflect_ = program_.kernel("reflect");
  cl::Kernel unpack_reflectors_ = program_.kernel("unpack_reflectors");
  cl::Kernel update_candidate_ = program_.kernel("update_candidate");
  cl::Kernel finish_pivot_ = program_.kernel("finish_pivot");
  cl::Kernel multiply_by_tail_ = program_.kernel("multiply_by_tail");
  // One for the reflectors of columns and one for those of rows, so that each keeps its arguments.
  std::array<cl::Kernel, 2> advance_{program_.kernel("advance"), program_.kernel("advance")};
  cl::Kernel correct_ = program_.kernel("correct");
  cl::Kernel count_redone_ = program_.kernel("count_redone");
  cl::Kernel end_run_ = program_.kernel("end_run");
};

// These kernels have no self-test: the first result of each routine and size is checked instead. If no
// variant works, the facts have no verdict, and the device goes on with products alone.
struct DenseProgram final : Program, Chosen<DenseKernels> {
  DenseProgram(const Connection& connection, Type type);

  [[nodiscard]] ProgramFacts facts() const override;
};

ProgramNeed dense_program(Type type);

}  // namespace hetero::detail
