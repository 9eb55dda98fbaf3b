#include "ops/gemm/kernels.hpp"

#include <fmt/format.h>

#include <opencl_sources.hpp>

namespace hetero::detail {
namespace {

// The side of the square that one work-item packs: a GPU wants many small items, a CPU few large ones.
Index patch_for(const Traits& device) { return device.info.kind == DeviceKind::cpu ? 64 : 1; }

}  // namespace

GemmKernels::GemmKernels(const Connection& connection, const KernelSpec& spec, const Arithmetic& arithmetic,
                         BuiltProgram::From from)
    : spec_(spec),
      arithmetic_(arithmetic),
      blocks_{spec["BLOCK_M"], spec["BLOCK_N"], spec["DEPTH"]},
      patch_(patch_for(connection.traits)),
      program_(connection, source_of(spec), options_of(spec, connection.traits, arithmetic), from),
      pack_{program_.kernel("pack_a"), program_.kernel("pack_b")},
      multiply_(program_.kernel("multiply")) {
  const auto largest = std::min({pack_[0].getWorkGroupInfo<CL_KERNEL_WORK_GROUP_SIZE>(connection.device),
                                 pack_[1].getWorkGroupInfo<CL_KERNEL_WORK_GROUP_SIZE>(connection.device),
                                 std::size_t(connection.traits.largest_group)});
  while (patch_ == 1 && pack_group_side_ < 16 && 4 * pack_group_side_ * pack_group_side_ <= largest)
    pack_group_side_ *= 2;
}

std::string GemmKernels::source_of(const KernelSpec& spec) {
  return std::string(source::operand) + source::pack +
         (spec.name == matrix_unit_kernel ? source::multiply_matrix_unit
          : spec.name == portable_kernel  ? source::multiply_portable
                                          : source::multiply_vector);
}

std::string GemmKernels::options_of(const KernelSpec& spec, const Traits& device,
                                    const Arithmetic& arithmetic) {
  const bool matrix_unit = spec.name == matrix_unit_kernel;
  const bool packs_double = spec.packed_bytes(arithmetic) == 8;
  auto numbers = spec.parameters;
  numbers.insert({{"SLIVER_M", spec["BLOCK_M"]},
                  {"SLIVER_N", spec["BLOCK_N"]},
                  {"PATCH", patch_for(device)},
                  {"USES_FP64", packs_double},
                  {"FRAGMENTS", matrix_unit},
                  {"TF32", matrix_unit && arithmetic.wants_tf32()},
                  {"SMALL_MMA", device.nvidia_capability < 90}});
  std::string options = fmt::format("-DREAL={} -DPACKED={}", is_double(arithmetic.type) ? "double" : "float",
                                    packs_double ? "double" : "float");
  for (const auto& [name, value] : numbers) options += fmt::format(" -D{}={}", name, value);
  return options;
}

ProgramFacts GemmKernels::facts() const {
  return {rounds_to_tf32() ? spec_.name + "-tf32" : spec_.name, block(row_axis), block(col_axis),
          spec_.packed_bytes(arithmetic_)};
}

Index GemmKernels::block(Axis axis) const {
  return real_block(axis) / (axis == row_axis ? reals_per_element(type()) : 1);
}

Index GemmKernels::padded_depth(Index depth) const {
  return round_up(depth * reals_per_element(type()), real_block(depth_axis));
}

Index GemmKernels::packed_size(Axis axis, Index outer, Index depth) const {
  return ceil_div(outer, block(axis)) * real_block(axis) * padded_depth(depth) *
         spec_.packed_bytes(arithmetic_);
}

void GemmKernels::pack(const Launcher& launch, Axis axis, const RawPanel& from, const PackedPanel& to) {
  const Index reals = reals_per_element(type());
  const Index outer = from.outer * (axis == row_axis ? reals : 1);
  const Index padded_outer = round_up(outer, real_block(axis));
  const Index depth = padded_depth(from.depth);
  set_arguments(pack_[axis], *from.buffer, cl_ulong(from.offset * reals), cl_ulong(from.outer_stride * reals),
                cl_ulong(from.depth_stride * reals), cl_uint(outer), cl_uint(from.depth * reals),
                operand_flags(type(), from.conjugated), *to.buffer,
                cl_ulong(to.first_block * real_block(axis) * depth), cl_uint(padded_outer), cl_uint(depth));
  const auto items = [&](Index size) {
    return std::size_t(round_up(ceil_div(size, patch_), Index(pack_group_side_)));
  };
  launch(pack_[axis], {items(padded_outer), items(depth)}, {pack_group_side_, pack_group_side_});
}

void GemmKernels::multiply(const Launcher& launch, const PackedPanel& a, const PackedPanel& b, Index rows,
                           Index cols, Index depth, const cl::Buffer& c, bool accumulate) {
  const Index row_blocks = ceil_div(rows, block(row_axis));
  depth = padded_depth(depth);
  set_arguments(multiply_, *a.buffer, cl_ulong(a.first_block * real_block(row_axis) * depth), *b.buffer,
                cl_ulong(b.first_block * real_block(col_axis) * depth), cl_uint(depth), c,
                cl_uint(row_blocks * real_block(row_axis)), cl_uint(accumulate));
  const auto group = std::size_t(spec_.group_size());
  launch(multiply_, {row_blocks * group, std::size_t(ceil_div(cols, block(col_axis)))}, {group, 1});
}

}  // namespace hetero::detail
