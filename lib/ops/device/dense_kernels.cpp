#include "ops/device/dense_kernels.hpp"

#include <opencl_sources.hpp>

namespace hetero::detail {
namespace {

// Smaller groups spread a panel over more compute units.
constexpr Index panel_group(Index group) { return std::min<Index>(group, 128); }

cl_long8 shape_of(const DeviceBlock& placed) {
  const Block& block = placed.block;
  return {{placed.first_element(), block.row_stride, block.col_stride, block.rows, block.cols,
           cl_long(block.conjugated), block.triangle.side, block.triangle.diagonal}};
}

// With its rows, and perhaps its columns, in the opposite order.
cl_long8 backwards(const DeviceBlock& placed, bool columns_too) {
  cl_long8 shape = shape_of(placed);
  for (const int axis : {0, 1}) {
    if (axis == 1 && !columns_too) break;
    shape.s[0] += (shape.s[3 + axis] - 1) * shape.s[1 + axis];
    shape.s[1 + axis] *= -1;
  }
  return shape;
}

// Sets a kernel's first arguments to these blocks, and the next to `rest`. Returns the number of the one
// after.
template <class... Rest>
cl_uint set_blocks(cl::Kernel& kernel, std::span<const SharedBuffer> matrices,
                   std::initializer_list<Block> blocks, const Rest&... rest) {
  cl_uint index = 0;
  for (const Block& block : blocks) {
    kernel.setArg(index++, *matrices[block.buffer]);
    kernel.setArg(index++, shape_of({nullptr, block}));
  }
  (kernel.setArg(index++, rest), ...);
  return index;
}

std::shared_ptr<Verdict> dense_verdict(const std::filesystem::path& cache, const Traits& device, Type type) {
  std::string candidates = DenseKernels::source_of(type);
  for (const DenseVariant& variant : dense_variants) {
    if (variant.suits(device, type)) candidates += DenseKernels::options_of(device, type, variant);
  }
  return std::make_shared<Verdict>(cache, device.key(), fmt::format("{} dense", type_name(type)), candidates);
}

Chosen<DenseKernels> choose_dense_kernels(const Connection& connection, Type type) {
  const Traits& device = connection.traits;
  KernelChoice<DenseKernels> choice(
      dense_verdict(connection.settings.cache, device, type),
      {.names = std::vector<std::string>(dense_variants.size(), "dense"),
       .build =
           [&](std::size_t place, BuiltProgram::From from) {
             return std::make_unique<DenseKernels>(connection, type, dense_variants[place], from);
           },
       .suits_device = [&](std::size_t place) { return dense_variants[place].suits(device, type); }});
  return choice.settle_on(choice.first_or_none());
}

}  // namespace

std::string DenseKernels::source_of(Type type) {
  std::string text = std::string(source::common) + source::matrix + source::group + source::update +
                     source::substitute + source::swap_rows + source::cholesky + source::lu_panel +
                     source::qr_panel + source::ldl_panel + source::reduction;
  for (const Index rows : DenseVariant::rows_in_strips) {
    text += fmt::format("#if STRIP_GROUP > 0\n#define ROWS_EACH {}\n#define WIDTH {}\n{}#endif\n", rows,
                        DenseVariant::strip_width(type, rows), source::lu_strips);
  }
  return text;
}

std::string DenseKernels::options_of(const Traits& device, Type type, const DenseVariant& variant) {
  const Index group = variant.group;
  const bool is_gpu = device.info.kind != DeviceKind::cpu;
  // A multiplier of exactly 1 is what lets LU find two equal rows singular.
  const bool asks_for_rounding = !is_double(type) && device.floats.rounds_division;
  return fmt::format(
      "-DUSES_FP64={:d} -DCOMPLEX={:d} -DIS_GPU={:d} -DGROUP={} -DSIDE={} -DPANEL={} -DPANEL_GROUP={} "
      "-DSTRIP_GROUP={}{}",
      is_double(type), is_complex(type), is_gpu, group, variant.update_tile() / 4, DenseVariant::narrow_panel,
      panel_group(group), variant.strip_group,
      asks_for_rounding ? " -cl-fp32-correctly-rounded-divide-sqrt" : "");
}

DenseKernels::DenseKernels(const Connection& connection, Type type, const DenseVariant& variant,
                           BuiltProgram::From from)
    : type_(type),
      variant_(variant),
      program_(connection, source_of(type), options_of(connection.traits, type, variant), from) {
  const auto room_of = [&](const cl::Kernel& kernel) {
    return Index(kernel.getWorkGroupInfo<CL_KERNEL_WORK_GROUP_SIZE>(connection.device));
  };
  // NVIDIA answers 256 for any kernel and Mesa 22 answers 32, and yet both fit each to the size that it asks
  // for. So an answer counts only if an empty kernel gets a better one.
  const auto require_room = [&](const cl::Kernel& kernel, Index items) {
    if (room_of(kernel) < std::min(items, room_of(end_run_)))
      throw BuildError("its work-groups are too large for the device", program_.log());
  };
  for (const cl::Kernel* kernel : {&combine_, &set_identity_, &update_, &substitute_, &swap_rows_, &cholesky_,
                                   &add_slices_, &reflect_, &unpack_reflectors_, &update_candidate_,
                                   &finish_pivot_, &multiply_by_tail_, advance_.data(), &correct_})
    require_room(*kernel, group_);
  require_room(eliminate_, panel_group(group_));
  for (const Index rows : DenseVariant::rows_in_strips) {
    if (variant.strip_group > 0)
      require_room(
          factor_strips_.emplace_back(program_.kernel(fmt::format("factor_strips_{}", rows).c_str())),
          variant.strip_group);
  }
}

void DenseKernels::in_groups(const Launch& launch, const cl::Kernel& kernel, Index across, Index down) const {
  launch.enqueue(kernel, {std::size_t(across * group_), std::size_t(down)}, {std::size_t(group_), 1});
}

void DenseKernels::for_each_entry(const Launch& launch, const cl::Kernel& kernel, const Block& block) const {
  in_groups(launch, kernel, ceil_div(block.rows, 32), ceil_div(block.cols, group_ / 8));
}

void DenseKernels::for_held_columns(const Launch& launch, const cl::Kernel& kernel,
                                    const Block& block) const {
  in_groups(launch, kernel, ceil_div(block.cols, type_ == Type::c128 ? 4 : 8));
}

void DenseKernels::combine(const Launch& launch, const DeviceBlock& to, const DeviceBlock& from, Scalar alpha,
                           bool adds, Direction direction) {
  // The second dimension of a launch may be short, and neighbouring items should write neighbouring numbers.
  constexpr Index most_cols = 65535 * 8;
  const bool turns = to.block.cols > most_cols || (!to.block.is_col_major() && to.block.rows <= most_cols);
  const DeviceBlock target = turns ? to.transposed() : to;
  const DeviceBlock source = turns ? from.transposed() : from;
  with_type(type_, [&]<class T>(T factor) {
    if constexpr (std::is_floating_point_v<T>) {
      factor = T(alpha.real());
    } else {
      factor = T(alpha);
    }
    set_arguments(combine_, *to.buffer, shape_of(target), *from.buffer,
                  direction == Direction::forwards ? shape_of(source) : backwards(source, true), factor,
                  cl_int(adds), launch.state, cl_int(launch.skips_after_bad_pivot));
  });
  for_each_entry(launch, combine_, target.block);
}

void DenseKernels::set_identity(const Launch& launch, const DeviceBlock& to, Index first_row) {
  set_arguments(set_identity_, *to.buffer, shape_of(to), cl_int(first_row));
  for_each_entry(launch, set_identity_, to.block);
}

void DenseKernels::update(const Launch& launch, const DeviceBlock& c, const DeviceBlock& a,
                          const DeviceBlock& b, double alpha, bool adds, Index slices) {
  set_arguments(update_, *c.buffer, shape_of(c), *a.buffer, shape_of(a), *b.buffer, shape_of(b.transposed()),
                cl_float(alpha), cl_int(adds), launch.state, cl_int(launch.skips_after_bad_pivot));
  const Index tile = variant_.update_tile();
  in_groups(launch, update_, ceil_div(c.block.rows, tile) * ceil_div(c.block.cols, tile), slices);
}

void DenseKernels::add_slices(const Launch& launch, const DeviceBlock& c, const DeviceBlock& sums,
                              bool adds) {
  set_arguments(add_slices_, *c.buffer, shape_of(c), *sums.buffer, shape_of(sums), cl_int(adds), launch.state,
                cl_int(launch.skips_after_bad_pivot));
  in_groups(launch, add_slices_, ceil_div(c.block.rows * c.block.cols, variant_.lanes()));
}

void DenseKernels::substitute(const Launch& launch, TriangleProblem::Way way, const DeviceBlock& t,
                              const DeviceBlock& b) {
  const bool is_lower = t.block.triangle.side == Triangle::lower;
  set_arguments(substitute_, *b.buffer, is_lower ? shape_of(b) : backwards(b, false), *t.buffer,
                is_lower ? shape_of(t) : backwards(t, true), cl_int(way == TriangleProblem::solves),
                cl_int(is_unit(t.block)), launch.state, cl_int(launch.skips_after_bad_pivot));
  for_held_columns(launch, substitute_, b.block);
}

void DenseKernels::swap_rows(const Launch& launch, const DeviceBlock& a, Range rows, Direction direction) {
  const bool forwards = direction == Direction::forwards;
  set_arguments(swap_rows_, *a.buffer, shape_of(a), cl_int(forwards ? rows.begin : rows.end - 1),
                cl_int(rows.size()), cl_int(forwards ? 1 : -1), launch.state,
                cl_int(launch.skips_after_bad_pivot));
  for_held_columns(launch, swap_rows_, a.block);
}

void DenseKernels::factor_lu_panel(const Launch& launch, const DeviceBlock& panel, const cl::Buffer& places,
                                   const cl::Buffer& offers) {
  const auto strips = variant_.strips_for(panel.block.rows);
  cl::Kernel& kernel = strips ? factor_strips_[*strips] : eliminate_;
  set_arguments(kernel, *panel.buffer, shape_of(panel), cl_int(panel.block.top), places, offers,
                launch.state);
  constexpr cl_uint number_argument = 6;
  const Index group = strips ? variant_.strip_group : panel_group(group_);
  const int launches = variant_.launches_for(panel.block);
  for (cl_int number = 0; number < launches; ++number) {
    kernel.setArg(number_argument, number);
    const Index groups = strips ? launches - number : ceil_div(panel.block.rows, group);
    launch.enqueue(kernel, {std::size_t(groups * group)}, {std::size_t(group)});
  }
}

void DenseKernels::factor_cholesky_block(const Launch& launch, const DeviceBlock& lower) {
  set_arguments(cholesky_, *lower.buffer, shape_of(lower), cl_int(lower.block.top), launch.state,
                cl_int(launch.skips_after_bad_pivot));
  in_groups(launch, cholesky_, 1);
}

void DenseKernels::factor_qr_panel(const Launch& launch, const DeviceBlock& panel, const DeviceBlock& tau,
                                   const DeviceBlock& boards) {
  set_arguments(reflect_, *panel.buffer, shape_of(panel), *tau.buffer, shape_of(tau), *boards.buffer,
                shape_of(boards));
  constexpr cl_uint number_argument = 6;
  for (cl_int number = 0; number <= panel.block.cols; ++number) {
    reflect_.setArg(number_argument, number);
    in_groups(launch, reflect_, boards.block.rows - 1);
  }
}

void DenseKernels::unpack_reflectors(const Launch& launch, const DeviceBlock& factors, const DeviceBlock& tau,
                                     const DeviceBlock& v, const DeviceBlock& s) {
  set_arguments(unpack_reflectors_, *v.buffer, shape_of(v), *factors.buffer, shape_of(factors), *tau.buffer,
                shape_of(tau), *s.buffer, shape_of(s));
  for_each_entry(launch, unpack_reflectors_, v.block);
}

void DenseKernels::factor_ldl_panel(const Launch& launch, const LdlPanel& panel,
                                    std::span<const SharedBuffer> matrices, const cl::Buffer& offers) {
  cl_uint column_argument = 0;
  for (cl::Kernel* kernel : {&update_candidate_, &finish_pivot_}) {
    column_argument =
        set_blocks(*kernel, matrices, {panel.a, panel.v, panel.w, panel.candidates}, offers, launch.state,
                   cl_int(panel.a.top), cl_int(panel.hermitian), cl_int(panel.reversed));
  }
  const Index groups = ceil_div(panel.a.rows, variant_.lanes());
  for (cl_int col = 0; col < panel.width; ++col) {
    update_candidate_.setArg(column_argument, col);
    for (const cl_int candidate : {0, 1}) {
      update_candidate_.setArg(column_argument + 1, candidate);
      in_groups(launch, update_candidate_, groups);
    }
    finish_pivot_.setArg(column_argument, col);
    in_groups(launch, finish_pivot_, groups);
  }
}

void DenseKernels::reduce_panel(const Launch& launch, const ReductionPanel& panel,
                                std::span<const SharedBuffer> matrices, const Block& sums) {
  const Block& a = panel.a;
  const Block& left = panel.left;
  const Block& right = panel.right;
  const ReductionCuts cuts(a);
  const auto set = [&](cl::Kernel& kernel, std::initializer_list<Block> blocks) {
    return set_blocks(kernel, matrices, blocks, cl_int(cuts.stretches), cl_int(cuts.strips),
                      cl_int(cuts.height));
  };
  const cl_uint multiply_step = set(multiply_by_tail_, {a, left, right, sums});
  const cl_uint advance_step =
      set(advance_[0], {a, a.triangle ? a : a.adjoint(), right, left, panel.tau, sums});
  set(advance_[1], {a.adjoint(), a, left, right, panel.tau, sums});
  const cl_uint column_argument = set_blocks(correct_, matrices, {a, left, right, sums});

  constexpr cl_int along_rows = 1;
  constexpr cl_int along_cols = 2;
  const auto reflect = [&](cl_int slot, cl_int row, cl_int col, cl_int ways) {
    const cl_int4 step{{slot, row, col, ways}};
    multiply_by_tail_.setArg(multiply_step, step);
    if (slot >= 0)
      in_groups(launch, multiply_by_tail_, cuts.stretches - col / ReductionCuts::stretch + 1,
                cuts.strips - row / cuts.height);
    cl::Kernel& advance = advance_[ways == along_cols ? 1 : 0];
    advance.setArg(advance_step, step);
    in_groups(launch, advance, ceil_div(a.rows, variant_.lanes()));
  };
  for (cl_int col = 0; col <= panel.width(); ++col) {
    if (a.triangle) {
      correct_.setArg(column_argument, col);
      in_groups(launch, correct_, ceil_div(a.rows, group_));
      if (col < panel.width()) reflect(2 * col, col + 1, col + 1, along_rows | along_cols);
    } else {
      if (2 * col <= panel.reflectors()) reflect(2 * col - 1, col, col, along_rows);
      if (col < panel.width()) reflect(2 * col, col, col + 1, along_cols);
    }
  }
}

void DenseKernels::count_redone(const Launch& launch, const cl::Buffer& terms, double flops_per_term) {
  set_arguments(count_redone_, launch.state, terms, cl_float(flops_per_term));
  launch.enqueue(count_redone_, {1}, {1});
}

void DenseKernels::end_run(const Launch& launch) {
  set_arguments(end_run_, launch.state);
  launch.enqueue(end_run_, {1}, {1});
}

DenseProgram::DenseProgram(const Connection& connection, Type type)
    : Chosen(choose_dense_kernels(connection, type)) {}

ProgramFacts DenseProgram::facts() const {
  if (!kernels) return {};
  return {.kernel = "dense", .variant = place, .verdict = verdict};
}

ProgramNeed dense_program(Type type) {
  return {fmt::format("{}-dense", type_name(type)),
          [type](Connection& connection) { return std::make_unique<DenseProgram>(connection, type); },
          [type](const Device& device) { return obstacle_to_double(device, is_double(type)); },
          [type](const Device& device) {
            return dense_verdict(device.settings().cache, device.traits(), type)->settled();
          },
          true};
}

}  // namespace hetero::detail
