#include "ops/gemm/gemm_work.hpp"

#include <cstring>

#include "core/merge.hpp"
#include "opencl/pinned.hpp"
#include "ops/gemm/gemm_passes.hpp"
#include "ops/gemm/kernel_choice.hpp"

namespace hetero::detail {
namespace {

DeviceLimits limits_of(std::span<const ReadyDevice> devices, Type type) {
  DeviceLimits limits;
  for (const auto& [device, facts] : devices) {
    const Traits& traits = device->traits();
    ++limits.devices;
    limits.compute_units = std::max(limits.compute_units, traits.info.compute_units);
    limits.block_rows = std::max(limits.block_rows, facts.block_rows);
    limits.block_cols = std::max(limits.block_cols, facts.block_cols);
    limits.packed_bytes = std::max(limits.packed_bytes, facts.packed_bytes);
    limits.memory = std::min(limits.memory, device->memory());
    limits.largest_buffer = std::min(limits.largest_buffer, traits.largest_buffer);
    // A tenth of a second at the rate of the weakest units there are: far below a display's watchdog.
    const double flops_per_cycle = is_double(type) ? 2 : 16;
    limits.launch_flops = std::min(limits.launch_flops, 0.1 * flops_per_cycle * traits.info.compute_units *
                                                            std::max(traits.clock_mhz, 300) * 1e6);
  }
  return limits;
}

}  // namespace

ProgramNeed gemm_program(const Arithmetic& arithmetic) {
  return {
      type_name(arithmetic.type),
      [arithmetic](Connection& connection) { return build_best_kernels(connection, arithmetic); },
      [arithmetic](const Device& device) { return obstacle_to_double(device, is_double(arithmetic.type)); }};
}

std::shared_ptr<const void> GemmWork::pinned(const Device& device, Axis axis) const {
  const Box whole = problem_.whole();
  return pinned_for(
      device, (axis == row_axis ? problem_.a : problem_.b).lines(whole[axis], whole.depth, problem_.type));
}

StepShape GemmWork::begin(const Box& part, std::span<const ReadyDevice> devices, int threads) {
  devices_ = devices;
  tiling_ = choose_tiling(problem_, part, limits_of(devices, problem_.type),
                          {kept_[0] != nullptr, kept_[1] != nullptr});
  const Workload& workload = tiling_.workload;
  constexpr double flops_of_a_core = 30e9;
  StepShape shape{
      workload, type_name(problem_.type), (is_double(problem_.type) ? 1 : 0.5) / flops_of_a_core, {}};
  if (!devices.empty()) {
    for (const Axis axis : {row_axis, col_axis}) {
      if (kept_[axis]) shape.kind += "+kept";
      if (pinned(*devices[0].device, axis)) shape.kind += "+pinned";
    }
    if (workload.reuse != Reuse::all_panels && !workload.cut_depth) shape.kind += "+streamed";
    if (settings_.check) shape.kind += "+checked";
  }

  // One grain of C for each unit. Even a single thread wants a few, or it does little but pack.
  const double total = workload.work(part);
  const auto least_work = [&](int units) {
    if (workload.cut_depth) return total / 128;
    const Box grain{{0, workload.grain[row_axis]}, {0, workload.grain[col_axis]}, part.depth};
    return std::min(std::max(units, 4) * workload.work(grain), total / 16);
  };
  shape.least_work.push_back(least_work(threads));
  for (const ReadyDevice& ready : devices)
    shape.least_work.push_back(least_work(ready.device->traits().info.compute_units));
  return shape;
}

Problem GemmWork::target_of(int worker) {
  if (!tiling_.workload.cut_depth) return problem_;
  const std::lock_guard lock(mutex_);
  if (!adds_to_c_) {
    scale(problem_.part(tiling_.workload.whole));
    adds_to_c_ = worker;
  }
  Problem target = problem_;
  target.beta = 1;
  if (worker == adds_to_c_) return target;
  const Index bytes = problem_.m * problem_.n * element_bytes(problem_.type);
  const auto [sum, is_new] = partial_sums_.try_emplace(worker, cpu_.workspaces(), bytes);
  if (is_new) std::memset(sum->second.data(), 0, bytes);
  target.alpha = 1;
  target.c = sum->second.data();
  target.ldc = problem_.m;
  return target;
}

std::unique_ptr<CpuTile> GemmWork::cpu_tile(const Box& tile, int threads) {
  return cpu_.tile(target_of(0).part(tile), threads);
}

PassBuilderFactory GemmWork::passes(int worker) {
  const ReadyDevice& ready = devices_[worker - 1];
  GemmOrder order{problem_,
                  target_of(worker),
                  tiling_,
                  program().key,
                  {pinned(*ready.device, row_axis), pinned(*ready.device, col_axis)},
                  {kept_[0], kept_[1]},
                  settings_.check,
                  &cpu_};
  return gemm_passes(std::move(order));
}

// In the order of the workers, so that a fixed split gives the same bits each time.
void GemmWork::conclude() {
  const Box& part = tiling_.workload.whole;
  Problem target = problem_.part(part);
  target.beta = 1;
  for (const auto& [worker, sum] : partial_sums_) {
    merge(target,
          sum.data() + (part.rows.begin + part.cols.begin * problem_.m) * element_bytes(problem_.type),
          problem_.m);
  }
  partial_sums_.clear();
  adds_to_c_.reset();
}

}  // namespace hetero::detail
