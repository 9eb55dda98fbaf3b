// The pack and multiply kernels of one spec, for a method that needs no conversion.
#pragma once

#include "ops/gemm/multiplier.hpp"

namespace hetero::detail {

// These two are as kernels/opencl/operand.cl takes them.
std::string operand_options(Type type);
inline cl_uint operand_flags(Type type, bool conjugated) {
  constexpr cl_uint complex_flag = 1;
  constexpr cl_uint conjugate_flag = 2;
  return is_complex(type) ? complex_flag | (conjugated ? conjugate_flag : 0) : 0;
}

class GemmKernels final : public Multiplier {
 public:
  // If it `redoes`, it multiplies only the launches that emulation has failed to prove.
  GemmKernels(const Connection& connection, const KernelSpec& spec, const Arithmetic& arithmetic,
              BuiltProgram::From from, bool redoes = false);

  static std::string source_of(const KernelSpec& spec);
  static std::string options_of(const KernelSpec& spec, const Traits& device, const Arithmetic& arithmetic,
                                bool redoes = false);

  [[nodiscard]] const BuiltProgram& program() const { return program_; }
  [[nodiscard]] std::vector<const BuiltProgram*> programs() const override { return {&program_}; }

  void pack(const Launcher& launch, Axis axis, const DeviceBlock& from, const PackedPanel& to,
            const Scratch& scratch) override;
  void multiply(const Launcher& launch, const PackedPanel& a, const PackedPanel& b, const Extent& size,
                const cl::Buffer& c, bool accumulate, const Scratch& scratch) override;

 private:
  Index terms_per_word_;
  Index patch_;
  BuiltProgram program_;
  std::array<cl::Kernel, 2> pack_;
  cl::Kernel multiply_;
  std::size_t pack_group_side_ = 1;
};

}  // namespace hetero::detail
