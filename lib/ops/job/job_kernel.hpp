// A user's kernel, built for one device and checked against the arguments that it will get.
#pragma once

#include "opencl/pass.hpp"
#include "ops/job/parameter.hpp"

namespace hetero::detail {

// Whether the kernel must be built anew for each size of range.
bool asks_for_size(std::string_view source);

class JobKernel final : public Program {
 public:
  // Throws Error if the source does not build, or the kernel does not fit the arguments.
  JobKernel(const Connection& connection, const std::string& source, const std::string& name, Index size,
            int group_size, std::span<const Parameter> parameters);

  [[nodiscard]] ProgramFacts facts() const override { return {name_}; }

  // What the address of this argument's array must be a multiple of.
  [[nodiscard]] Index alignment(std::size_t argument) const { return alignments_[argument]; }

  // `buffers` has an entry for each parameter; a scalar's is not used.
  void launch(const Launcher& launch, std::span<const Parameter> parameters,
              std::span<const SharedBuffer> buffers, Range rows);

 private:
  std::string name_;
  Index indexes_per_row_;
  Index group_ = 1;
  cl::Kernel kernel_;
  std::vector<Index> alignments_;
};

}  // namespace hetero::detail
