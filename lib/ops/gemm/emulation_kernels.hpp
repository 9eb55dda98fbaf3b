// The kernels of a method that converts its operands, proves each entry, and redoes the others natively.
// kernels/opencl/emulate.cl shows their order.
#pragma once

#include "ops/gemm/kernels.hpp"

namespace hetero::detail {

class EmulationKernels final : public Multiplier {
 public:
  EmulationKernels(const Connection& connection, const KernelSpec& spec, const KernelSpec& native,
                   const Arithmetic& arithmetic, BuiltProgram::From from);

  static std::string source_of(const KernelSpec& spec, const Arithmetic& arithmetic);
  static std::string options_of(const KernelSpec& spec, const KernelSpec& native, const Traits& device,
                                const Arithmetic& arithmetic);

  [[nodiscard]] std::vector<const BuiltProgram*> programs() const override {
    return {&program_, &native_.program()};
  }

  void begin(const Launcher& launch, const Scratch& scratch, bool tries) override;
  void pack(const Launcher& launch, Axis axis, const DeviceBlock& from, const PackedPanel& to,
            const Scratch& scratch) override;
  void multiply(const Launcher& launch, const PackedPanel& a, const PackedPanel& b, const Extent& size,
                const cl::Buffer& c, bool accumulate, const Scratch& scratch) override;
  void end_tile(const Launcher& launch, const Scratch& scratch, const cl::Buffer& redone) override;

 private:
  // The sides of the work-groups that convert and prove.
  struct Groups {
    explicit Groups(const Traits& device);

    std::size_t entries;
    std::size_t lines;
    std::size_t strands;
    std::size_t redo_strands;
    std::size_t redo_groups;  // how many share the failed entries
  };

  // A panel's buffer holds all its native blocks, then all its planes, and then what is known of each line.
  // These are the offsets in bytes for its first block.
  struct Parts {
    cl_ulong native;
    cl_ulong planes;
    cl_ulong lines;
  };

  [[nodiscard]] Parts parts_of(Axis axis, const PackedPanel& panel, Index depth) const;
  [[nodiscard]] PackedPanel native_part(Axis axis, const PackedPanel& panel) const;

  Word word_;
  Groups groups_;
  GemmKernels native_;
  BuiltProgram program_;
  cl::Kernel begin_ = program_.kernel("begin");
  cl::Kernel measure_ = program_.kernel("measure");
  cl::Kernel convert_ = program_.kernel("convert");
  cl::Kernel multiply_ = program_.kernel("multiply");
  cl::Kernel prove_ = program_.kernel("prove");
  cl::Kernel decide_ = program_.kernel("decide");
  cl::Kernel redo_ = program_.kernel("redo");
  cl::Kernel finish_ = program_.kernel("finish");
  cl::Kernel end_tile_ = program_.kernel("end_tile");
};

}  // namespace hetero::detail
