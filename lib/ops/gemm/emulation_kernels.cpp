#include "ops/gemm/emulation_kernels.hpp"

#include <fmt/format.h>

#include <bit>
#include <opencl_sources.hpp>

namespace hetero::detail {
namespace {

constexpr Index line_bytes = 32;
constexpr Index cols_per_item = 8;

// A complex panel is twice as deep, and each of its terms may add 128 * 128 to a sum of residues.
static_assert(2 * deepest_panel * 128 * 128 <= 1 << 29, "residue.cl counts on this");

ProgramFacts emulation_facts(Emulation wish, const KernelSpec& spec, const KernelSpec& native_spec,
                             const Arithmetic& arithmetic) {
  const ProgramFacts native = native_spec.facts({arithmetic.type});
  const Conversion& conversion = *arithmetic.method().conversion;
  ProgramFacts facts = spec.facts(arithmetic);
  if (wish != Emulation::on) {
    facts.least_size = arithmetic.method().conversion->least_size;
    facts.if_streamed = arithmetic.method().conversion->if_streamed;
  }
  facts.block_rows = std::max(facts.block_rows, native.block_rows);
  facts.block_cols = std::max(facts.block_cols, native.block_cols);
  // So that one more byte for each term is room enough for the line.
  facts.block_depth = std::max({facts.block_depth, native.block_depth, line_bytes});
  facts.packed_bytes = native.packed_bytes + conversion.planes * facts.packed_bytes + 1;
  // The planes, the value, and room to list the failures.
  facts.scratch_bytes = conversion.planes * conversion.result_bytes + real_bytes(arithmetic.type) + 1;
  return facts;
}

}  // namespace

// A panel has too few lines to fill a GPU, unless many work-items share each. A CPU gains nothing from that,
// and its compiler is slow over the barriers.
EmulationKernels::Groups::Groups(const Traits& device)
    : entries(std::bit_floor(std::size_t(std::min<Index>(64, device.largest_group)))),
      lines(std::min<std::size_t>(8, entries)),
      strands(device.info.kind == DeviceKind::cpu
                  ? 1
                  : std::bit_floor(
                        std::size_t(std::min<Index>({1024, device.largest_group, device.local_bytes / 32}))) /
                        lines),
      redo_strands(std::min<std::size_t>(32, strands)),
      redo_groups(redo_strands * std::size_t(device.info.compute_units)) {}

EmulationKernels::EmulationKernels(const Connection& connection, const KernelSpec& spec,
                                   const KernelSpec& native, const Arithmetic& arithmetic,
                                   BuiltProgram::From from)
    : Multiplier(spec, arithmetic, emulation_facts(connection.settings.emulation, spec, native, arithmetic)),
      word_(spec.word(arithmetic)),
      groups_(connection.traits),
      native_(connection, native, {arithmetic.type}, from, true),
      program_(connection, source_of(spec, arithmetic),
               options_of(spec, native, connection.traits, arithmetic), from) {}

std::string EmulationKernels::source_of(const KernelSpec& spec, const Arithmetic& arithmetic) {
  return spec.source_after(source::line + arithmetic.method().conversion->source() + source::emulate);
}

std::string EmulationKernels::options_of(const KernelSpec& spec, const KernelSpec& native,
                                         const Traits& device, const Arithmetic& arithmetic) {
  const Conversion& conversion = *arithmetic.method().conversion;
  const Word& native_word = native.word({arithmetic.type});
  const Groups groups(device);
  return fmt::format(
      "{} -DUSES_FP64={:d} -DDIGITS={} -DPLANES={} -DRESULT={} -DGATE=emulates -DLINES={} -DSTRANDS={} "
      "-DREDO_STRANDS={} -DNATIVE={} "
      "-DNATIVE_SLIVER_M={} -DNATIVE_SLIVER_N={} -DNATIVE_FRAGMENTS={:d}",
      spec.options(device, arithmetic), native_word.bytes == 8, is_double(arithmetic.type) ? 53 : 24,
      conversion.planes, conversion.result_type, groups.lines, groups.strands, groups.redo_strands,
      native_word.type, native.sliver(row_axis), native.sliver(col_axis), native.uses_matrix_units());
}

EmulationKernels::Parts EmulationKernels::parts_of(Axis axis, const PackedPanel& panel, Index depth) const {
  const Index first = in_reals(axis, panel.first_block * block(axis));
  const Index all = in_reals(axis, panel.blocks * block(axis));
  const Index native_bytes = native_.facts().packed_bytes;
  const Index plane_bytes = facts().packed_bytes - 1 - native_bytes;
  return {cl_ulong(first * native_.padded_depth(depth) * native_bytes),
          cl_ulong((all * native_bytes + first * plane_bytes) * padded_depth(depth)),
          cl_ulong(all * (native_bytes + plane_bytes) * padded_depth(depth) + first * line_bytes)};
}

PackedPanel EmulationKernels::native_part(Axis axis, const PackedPanel& panel) const {
  return {panel.buffer, panel.first_block * block(axis) / native_.block(axis)};
}

void EmulationKernels::begin(const Launcher& launch, const Scratch& scratch, bool tries) {
  set_arguments(begin_, *scratch.tally, cl_uint(tries));
  launch(begin_, {1}, {1});
}

void EmulationKernels::pack(const Launcher& launch, Axis axis, const DeviceBlock& from, const PackedPanel& to,
                            const Scratch& scratch) {
  native_.pack(launch, axis, from, native_part(axis, to), scratch);
  const Parts parts = parts_of(axis, to, from.block.cols);
  const auto is_a = cl_uint(axis == row_axis);
  const auto native_depth = cl_uint(native_.padded_depth(from.block.cols));
  const auto lines = std::size_t(round_up(in_reals(axis, from.block.rows), spec().sliver(axis)));
  set_arguments(measure_, *scratch.tally, is_a, cl_uint(in_reals(axis, from.block.rows)), *to.buffer,
                parts.native, native_depth, parts.lines);
  launch(measure_, {lines, groups_.strands}, {groups_.lines, groups_.strands});
  set_arguments(convert_, *scratch.tally, is_a, *to.buffer, parts.native, native_depth, parts.lines,
                parts.planes);
  launch(convert_, {lines, std::size_t(padded_depth(from.block.cols) / word_.terms)},
         {groups_.lines, groups_.entries / groups_.lines});
}

void EmulationKernels::multiply(const Launcher& launch, const PackedPanel& a, const PackedPanel& b,
                                const Extent& size, const cl::Buffer& c, bool accumulate,
                                const Scratch& scratch) {
  const auto [m, n, k] = size;
  const Index rows = in_reals(row_axis, m);
  const Index ld = in_reals(row_axis, round_up(m, block(row_axis)));
  const Index col_blocks = ceil_div(n, spec()["BLOCK_N"]);
  const Parts left = parts_of(row_axis, a, k);
  const Parts right = parts_of(col_axis, b, k);
  set_arguments(multiply_, *a.buffer, cl_ulong(left.planes / word_.bytes), *b.buffer,
                cl_ulong(right.planes / word_.bytes), cl_uint(padded_depth(k) / word_.terms),
                *scratch.results, cl_uint(ld), cl_uint{0}, *scratch.tally);
  const auto group = std::size_t(spec().group_size());
  launch(multiply_,
         {ceil_div(rows, spec()["BLOCK_M"]) * group, std::size_t(col_blocks),
          std::size_t(method().conversion->planes)},
         {group, 1, 1});

  const auto plane_stride = cl_ulong(ld * col_blocks * spec()["BLOCK_N"]);
  const auto for_each_entry = [&, cols = n](cl::Kernel& kernel, const auto&... more) {
    set_arguments(kernel, *scratch.tally, cl_uint(rows), cl_uint(cols), cl_uint(ld), *scratch.results,
                  plane_stride, more...);
    launch(kernel,
           {std::size_t(round_up(rows, Index(groups_.entries))), std::size_t(ceil_div(cols, cols_per_item))},
           {groups_.entries, 1});
  };
  for_each_entry(prove_, *a.buffer, left.lines, *b.buffer, right.lines, cl_uint(in_reals(depth_axis, k)),
                 cl_uint(scratch.judges_by_norm));
  set_arguments(decide_, *scratch.tally, cl_uint(rows * n), cl_uint(k));
  launch(decide_, {1}, {1});
  set_arguments(redo_, *scratch.tally, cl_uint(ld), *scratch.results, plane_stride, *a.buffer, left.native,
                *b.buffer, right.native, cl_uint(native_.padded_depth(k)));
  launch(redo_, {groups_.redo_groups * groups_.redo_strands}, {groups_.redo_strands});
  for_each_entry(finish_, c, cl_uint(accumulate));
  native_.multiply(launch, native_part(row_axis, a), native_part(col_axis, b),
                   {round_up(m, block(row_axis)), n, k}, c, accumulate, scratch);
}

void EmulationKernels::end_tile(const Launcher& launch, const Scratch& scratch, const cl::Buffer& redone) {
  set_arguments(end_tile_, *scratch.tally, redone);
  launch(end_tile_, {1}, {1});
}

}  // namespace hetero::detail
