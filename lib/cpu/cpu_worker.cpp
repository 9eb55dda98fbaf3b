#include "cpu/cpu_worker.hpp"

#include "cpu/deep_tile.hpp"
#include "cpu/shared_tile.hpp"

namespace hetero::detail {
namespace {

// Enough for a 40 x 40 x 40 product in double, and still safe on a small stack.
constexpr Index stack_workspace_bytes = 32 << 10;

template <class Real>
void multiply_here(const Problem& problem, const RealKernel<Real>& kernel, Workspaces& workspaces) {
  const Blocks<Real> blocks(problem, kernel);
  const Index bytes = (blocks.packed_a_size() + blocks.packed_b_size()) * sizeof(Real);
  if (bytes <= stack_workspace_bytes) {
    alignas(64) Real workspace[stack_workspace_bytes / sizeof(Real)];
    blocks.multiply_alone(workspace, {});
  } else {
    const Workspaces::Lease workspace(workspaces, bytes);
    blocks.multiply_alone(reinterpret_cast<Real*>(workspace.data()), {});
  }
}

template <class Real>
std::unique_ptr<CpuTile> make_tile(const Problem& problem, const RealKernel<Real>& kernel, int threads,
                                   Workspaces& workspaces) {
  // With less of C than this each, threads spend longer waiting for one another than multiplying.
  constexpr double area_per_thread = 80 * 80;
  // Keeps the merging of the sums, which one thread does, small beside each thread's part.
  const Index depth_per_thread = std::max<Index>(kernel.block_depth, 256 * Index{threads});
  if (threads > 1 && problem.whole().area() < area_per_thread * threads &&
      problem.k >= depth_per_thread * threads) {
    return std::make_unique<DeepTile<Real>>(problem, kernel, threads, workspaces);
  }
  return std::make_unique<SharedTile<Real>>(Blocks<Real>(problem, kernel), threads, workspaces);
}

}  // namespace

void CpuWorker::multiply(const Problem& problem) {
  if (is_double(problem.type)) return multiply_here(problem, kernel_.f64, workspaces_);
  multiply_here(problem, kernel_.f32, workspaces_);
}

std::unique_ptr<CpuTile> CpuWorker::tile(const Problem& problem, int threads) {
  threads = int(std::clamp(problem.flops() / flops_per_woken_thread, 1.0, double(threads)));
  if (is_double(problem.type)) return make_tile(problem, kernel_.f64, threads, workspaces_);
  return make_tile(problem, kernel_.f32, threads, workspaces_);
}

}  // namespace hetero::detail
