// What a device needs for trsm or trmm: gemm's kernels, and one for the diagonal blocks.
#pragma once

#include "ops/gemm/kernel_choice.hpp"
#include "ops/triangle/triangle_problem.hpp"

namespace hetero::detail {

class TriangleKernels final : public Program {
 public:
  // One tile's buffers, laid out as in kernels/opencl/substitute.cl.
  struct Tile {
    SharedBuffer diagonal;
    SharedBuffer given;
    SharedBuffer sums;
    SharedBuffer result;
    Index cols = 0;
    Index cols_per_piece = 0;
  };

  static std::string options_of(Type type, TriangleProblem::Way way, Index group_size);

  // Throws if no size of work-group builds.
  TriangleKernels(const Connection& connection, Type type, TriangleProblem::Way way);

  [[nodiscard]] ProgramFacts facts() const override { return gemm_->facts(); }
  GemmKernels& gemm() { return *gemm_->direct.kernels; }
  // Each orientation of T and B takes its own way through the kernels, and so has its own.
  Verdict& verdict_for(const TriangleProblem& problem);

  // Finishes the tile's rows at one diagonal block.
  void substitute(const Launcher& launch, const TriangleProblem& problem, Index block_size, Range steps,
                  const Tile& tile);

 private:
  const Connection& connection_;
  std::unique_ptr<GemmProgram> gemm_;
  std::string key_;  // of both programs
  std::map<std::string, Verdict> verdicts_;
  std::size_t group_size_ = 1;
  cl::Kernel kernel_;
};

}  // namespace hetero::detail
