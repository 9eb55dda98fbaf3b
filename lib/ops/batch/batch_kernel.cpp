#include "ops/batch/batch_kernel.hpp"

#include <fmt/format.h>

#include <opencl_sources.hpp>

#include "ops/gemm/exact_product.hpp"

namespace hetero::detail {
namespace {

// The best first; each later one asks less of the device.
constexpr std::array group_sides{16, 8, 4, 1};

Chosen<BatchKernel> choose_batch_kernel(const Connection& connection, Type type, int per_item) {
  // A CPU gains nothing from sharing local memory, and its compiler takes a minute over the barriers.
  const Index largest_group =
      connection.traits.info.kind == DeviceKind::cpu ? 1 : connection.traits.largest_group;
  KernelChoice<BatchKernel> choice(
      std::make_shared<Verdict>(connection.settings.cache, connection.traits.key(),
                                fmt::format("{} batch {}", type_name(type), per_item), BatchKernel::source()),
      {std::vector<std::string>(group_sides.size(), "batch"),
       [&](std::size_t place, BuiltProgram::From from) {
         return std::make_unique<BatchKernel>(connection, type, group_sides[place], per_item, from);
       },
       [&](BatchKernel& kernel, bool /*passed_before*/) { kernel.self_test(connection); },
       [&](std::size_t place) { return Index{group_sides[place]} * group_sides[place] <= largest_group; }});
  return choice.settle_on(choice.first());
}

}  // namespace

BatchProgram::BatchProgram(const Connection& connection, Type type, int per_item)
    : Chosen(choose_batch_kernel(connection, type, per_item)) {}

int BatchKernel::per_item_for(const Problem& problem) {
  const Index side = std::min(problem.m * reals_per_element(problem.type), problem.n);
  return side <= group_sides[0] ? 1 : side <= 2 * Index{group_sides[0]} ? 2 : 4;
}

std::string BatchKernel::source() {
  return std::string(source::common) + source::operand + source::multiply_batch;
}

std::string BatchKernel::options_of(Type type, int group_side, int per_item) {
  return fmt::format("-DREAL={} -DUSES_FP64={:d} -DGROUP={} -DPER_ITEM={} {}",
                     is_double(type) ? "double" : "float", is_double(type), group_side, per_item,
                     operand_options(type));
}

BatchKernel::BatchKernel(const Connection& connection, Type type, int group_side, int per_item,
                         BuiltProgram::From from)
    : type_(type),
      group_side_(group_side),
      per_item_(per_item),
      program_(connection, source(), options_of(type, group_side, per_item), from) {}

// Ragged, and of several blocks. The check of first tiles covers real sizes.
void BatchKernel::self_test(const Connection& connection) {
  constexpr Index count = 2;
  constexpr Index depth = 37;
  const Index side = Index{group_side_} * per_item_ + 3;
  const Index element = element_bytes(type_);
  const Index result_bytes = side * side * element_bytes(sum_type(type_));
  const ExactProduct product(type_, {side, side, depth}, method().exact);
  const auto operand = [&](Axis axis) {
    const auto buffer =
        std::make_shared<cl::Buffer>(connection.context, CL_MEM_READ_ONLY, side * depth * element);
    connection.compute_queue.enqueueWriteBuffer(*buffer, CL_TRUE, 0, side * depth * element,
                                                product.operand(axis));
    return RawStack{{buffer, {type_, nullptr, side, depth, 1, side, axis == col_axis}}};
  };
  const std::array operands{operand(row_axis), operand(col_axis)};
  std::vector<std::byte> results(count * result_bytes);
  const cl::Buffer c(connection.context, CL_MEM_WRITE_ONLY, results.size());
  std::vector<cl::Event> events;
  multiply({connection.compute_queue, events}, operands[0], operands[1], count, c);
  connection.compute_queue.enqueueReadBuffer(c, CL_TRUE, 0, results.size(), results.data());
  for (Index index = 0; index < count; ++index) product.check(results.data() + index * result_bytes, side);
}

Index BatchKernel::blocks(Index m, Index n) const {
  const Index side = Index{group_side_} * per_item_;
  return ceil_div(m * reals_per_element(type_), side) * ceil_div(n, side);
}

void BatchKernel::multiply(const Launcher& launch, const RawStack& a, const RawStack& b, Index count,
                           const cl::Buffer& c) {
  const Index reals = reals_per_element(type_);
  const auto arguments_of = [&](const RawStack& stack) {
    const DeviceBlock& first = stack.first;
    return std::tuple(*first.buffer, cl_ulong(first.first_element() * reals), cl_ulong(stack.stride * reals),
                      cl_ulong(first.block.row_stride * reals), cl_ulong(first.block.col_stride * reals),
                      operand_flags(type_, first.block.conjugated));
  };
  const std::tuple sizes(cl_uint(a.first.block.rows * reals), cl_uint(b.first.block.rows),
                         cl_uint(a.first.block.cols * reals));
  std::apply([this](const auto&... values) { set_arguments(kernel_, values...); },
             std::tuple_cat(sizes, arguments_of(a), arguments_of(b), std::tie(c)));
  const auto group = std::size_t(group_side_) * group_side_;
  launch(kernel_, {count * blocks(a.first.block.rows, b.first.block.rows) * group}, {group});
}

}  // namespace hetero::detail
