// The kernel for a batch of small matrices, built for one device and proved right on it.
#pragma once

#include "opencl/kernel_choice.hpp"
#include "ops/gemm/kernels.hpp"

namespace hetero::detail {

// The As or the Bs of a launch: the first, and the elements from one to the next.
struct RawStack {
  DeviceBlock first;
  Index stride = 0;
};

class BatchKernel {
 public:
  // The side of the square of C that a work-item computes, for matrices like this one.
  static int per_item_for(const Problem& problem);

  static std::string source();
  static std::string options_of(Type type, int group_side, int per_item);

  BatchKernel(const Connection& connection, Type type, int group_side, int per_item, BuiltProgram::From from);

  [[nodiscard]] std::array<const BuiltProgram*, 1> programs() const { return {&program_}; }
  [[nodiscard]] const Method& method() const { return Arithmetic{type_}.method(); }
  void self_test(const Connection& connection);

  // The work-groups for each matrix.
  [[nodiscard]] Index blocks(Index m, Index n) const;

  // The Cs are column-major, and lie end to end.
  void multiply(const Launcher& launch, const RawStack& a, const RawStack& b, Index count,
                const cl::Buffer& c);

 private:
  Type type_;
  int group_side_;
  int per_item_;
  BuiltProgram program_;
  cl::Kernel kernel_ = program_.kernel("multiply_batch");
};

struct BatchProgram final : Program, Chosen<BatchKernel> {
  // Throws if no size of work-group works.
  BatchProgram(const Connection& connection, Type type, int per_item);

  [[nodiscard]] ProgramFacts facts() const override {
    return {.kernel = "batch", .method = kernels->method().name};
  }
};

}  // namespace hetero::detail
