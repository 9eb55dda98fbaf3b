#include "ops/gemm/kernels.hpp"

#include <fmt/format.h>

#include <opencl_sources.hpp>

namespace hetero::detail {
namespace {

// The side of the square that one work-item packs: a GPU wants many small items, a CPU few large ones.
Index patch_for(const Traits& device) { return device.info.kind == DeviceKind::cpu ? 64 : 1; }

}  // namespace

std::string operand_options(Type type) {
  return fmt::format("-DSTORED_F16={:d} -DSTORED_BF16={:d}", type == Type::f16, type == Type::bf16);
}

GemmKernels::GemmKernels(const Connection& connection, const KernelSpec& spec, const Arithmetic& arithmetic,
                         BuiltProgram::From from, bool redoes)
    : Multiplier(spec, arithmetic, spec.facts(arithmetic)),
      terms_per_word_(spec.word(arithmetic).terms),
      patch_(patch_for(connection.traits)),
      program_(connection, source_of(spec), options_of(spec, connection.traits, arithmetic, redoes), from),
      pack_{program_.kernel("pack_a"), program_.kernel("pack_b")},
      multiply_(program_.kernel("multiply")) {
  const auto largest = std::min({pack_[0].getWorkGroupInfo<CL_KERNEL_WORK_GROUP_SIZE>(connection.device),
                                 pack_[1].getWorkGroupInfo<CL_KERNEL_WORK_GROUP_SIZE>(connection.device),
                                 std::size_t(connection.traits.largest_group)});
  while (patch_ == 1 && pack_group_side_ < 16 && 4 * pack_group_side_ * pack_group_side_ <= largest)
    pack_group_side_ *= 2;
}

std::string GemmKernels::source_of(const KernelSpec& spec) {
  return spec.source_after(std::string(source::operand) + source::pack);
}

std::string GemmKernels::options_of(const KernelSpec& spec, const Traits& device,
                                    const Arithmetic& arithmetic, bool redoes) {
  return fmt::format("{} {} -DUSES_FP64={:d} -DPATCH={}{}", spec.options(device, arithmetic),
                     operand_options(arithmetic.type), spec.word(arithmetic).bytes == 8, patch_for(device),
                     redoes ? " -DGATE=redoes_launch" : "");
}

void GemmKernels::pack(const Launcher& launch, Axis axis, const DeviceBlock& from, const PackedPanel& to,
                       const Scratch& /*scratch*/) {
  const Index reals = reals_per_element(type());
  const Index padded_outer = in_reals(axis, round_up(from.block.rows, block(axis)));
  const Index words = padded_depth(from.block.cols) / terms_per_word_;
  set_arguments(pack_[axis], *from.buffer, cl_ulong(from.first_element() * reals),
                cl_ulong(from.block.row_stride * reals), cl_ulong(from.block.col_stride * reals),
                cl_uint(in_reals(axis, from.block.rows)), cl_uint(from.block.cols * reals),
                operand_flags(type(), from.block.conjugated), *to.buffer,
                cl_ulong(in_reals(axis, to.first_block * block(axis)) * words), cl_uint(padded_outer),
                cl_uint(words));
  const auto items = [&](Index size) {
    return std::size_t(round_up(ceil_div(size, patch_), Index(pack_group_side_)));
  };
  launch(pack_[axis], {items(padded_outer), items(words)}, {pack_group_side_, pack_group_side_});
}

void GemmKernels::multiply(const Launcher& launch, const PackedPanel& a, const PackedPanel& b,
                           const Extent& size, const cl::Buffer& c, bool accumulate, const Scratch& scratch) {
  const Index row_blocks = ceil_div(size[row_axis], block(row_axis));
  const Index words = padded_depth(size[depth_axis]) / terms_per_word_;
  const Index real_rows = in_reals(row_axis, block(row_axis));
  set_arguments(multiply_, *a.buffer, cl_ulong(a.first_block * real_rows * words), *b.buffer,
                cl_ulong(b.first_block * block(col_axis) * words), cl_uint(words), c,
                cl_uint(row_blocks * real_rows), cl_uint(accumulate));
  constexpr cl_uint gate_argument = 8;
  if (scratch.tally) multiply_.setArg(gate_argument, *scratch.tally);
  const auto group = std::size_t(spec().group_size());
  launch(multiply_, {row_blocks * group, std::size_t(ceil_div(size[col_axis], block(col_axis)))}, {group, 1});
}

}  // namespace hetero::detail
