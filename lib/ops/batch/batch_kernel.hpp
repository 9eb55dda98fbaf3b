// The kernel for a batch of small matrices, built for one device and proved right on it.
#pragma once

#include "ops/gemm/kernels.hpp"
#include "store/verdict_file.hpp"

namespace hetero::detail {

// The As or the Bs of a launch: the first, and the elements from one to the next.
struct RawStack {
  RawPanel first;
  Index stride = 0;
};

class BatchKernel final : public Program {
 public:
  // The side of the square of C that a work-item computes, for matrices like this one.
  static int per_item_for(const Problem& problem);

  static std::string source();
  static std::string options_of(Type type, int group_side, int per_item);

  // Throws if no size of work-group works.
  BatchKernel(const Connection& connection, Type type, int per_item);

  [[nodiscard]] ProgramFacts facts() const override { return {.kernel = "batch", .method = method().name}; }
  Verdict& verdict() { return verdict_; }

  // The work-groups for each matrix.
  [[nodiscard]] Index blocks(Index m, Index n) const;

  // The Cs are column-major, and lie end to end.
  void multiply(const Launcher& launch, const RawStack& a, const RawStack& b, Index count,
                const cl::Buffer& c);

 private:
  [[nodiscard]] const Method& method() const { return Arithmetic{type_}.method(); }
  void build(const Connection& connection, int group_side, BuiltProgram::From from);
  void self_test(const Connection& connection);

  Type type_;
  int per_item_;
  Verdict verdict_;
  int group_side_ = 1;
  cl::Kernel kernel_;
};

}  // namespace hetero::detail
