#include "ops/triangle/triangle_kernels.hpp"

#include <fmt/format.h>

#include <opencl_sources.hpp>

#include "opencl/errors.hpp"

namespace hetero::detail {
namespace {

// The best first; each later one asks less of the device.
constexpr std::array<Index, 3> substituting_group_sizes{256, 64, 1};
// Enough to fill a CPU's vector, and few enough that a tile has a work-group for each compute unit.
constexpr Index cols_per_group = 8;

}  // namespace

std::string TriangleKernels::options_of(Type type, TriangleProblem::Way way, Index group_size) {
  return fmt::format(
      "-DREAL={} -DUSES_FP64={:d} -DCOMPLEX={:d} -DSOLVES={:d} -DBLOCK={} -DGROUP_COLS={} -DGROUP={}",
      is_double(type) ? "double" : "float", is_double(type), is_complex(type), way == TriangleProblem::solves,
      largest_diagonal_block, cols_per_group, group_size);
}

TriangleKernels::TriangleKernels(const Connection& connection, Type type, TriangleProblem::Way way)
    : connection_(connection),
      gemm_(build_best_kernels(connection, {type, Precision::strict}, Emulation::off)) {
  // A CPU gains nothing from barriers, and its compiler is slow over them.
  const Index largest_group = gemm().spec().group_size() == 1 ? 1 : connection.traits.largest_group;
  std::string first_failure;
  for (const Index group_size : substituting_group_sizes) {
    if (group_size > largest_group) continue;
    try {
      const BuiltProgram program(connection, source::substitute, options_of(type, way, group_size),
                                 BuiltProgram::From::cache_or_source);
      kernel_ = program.kernel("substitute");
      group_size_ = group_size;
      if (kernel_.getWorkGroupInfo<CL_KERNEL_WORK_GROUP_SIZE>(connection.device) < group_size_) continue;
      program.save();
      key_ = gemm().program().key() + program.key();
      return;
    } catch (const std::exception& error) {
      if (first_failure.empty()) first_failure = describe(error);
    }
  }
  throw std::runtime_error("no substitution kernel works on this device: " + first_failure);
}

Verdict& TriangleKernels::verdict_for(const TriangleProblem& problem) {
  const auto layout = [](const Block& block) { return block.is_col_major() ? "columns" : "rows"; };
  const std::string subject =
      fmt::format("{} {} {} {} {}", type_name(problem.t.type), problem.name(),
                  problem.is_lower() ? "lower" : "upper", layout(problem.t), layout(problem.b));
  return verdicts_.try_emplace(subject, connection_.settings.cache, connection_.traits.key(), subject, key_)
      .first->second;
}

void TriangleKernels::substitute(const Launcher& launch, const TriangleProblem& problem, Index block_size,
                                 Range steps, const Tile& tile) {
  set_arguments(kernel_, cl_uint(problem.order()), cl_uint(tile.cols), cl_uint(steps.begin),
                cl_uint(steps.size()), cl_uint(problem.is_lower()), cl_uint(is_unit(problem.t)),
                cl_uint(problem.b.is_col_major()), *tile.diagonal, cl_uint(block_size), *tile.given,
                *tile.sums, cl_uint(round_up(tile.cols, gemm().block(row_axis))), *tile.result,
                cl_uint(tile.cols_per_piece));
  launch(kernel_, {ceil_div(tile.cols, cols_per_group) * group_size_}, {group_size_});
}

}  // namespace hetero::detail
