#include "ops/gemm/gemm_work.hpp"

#include <cstring>

#include "core/merge.hpp"
#include "opencl/pinned.hpp"
#include "ops/gemm/gemm_passes.hpp"
#include "ops/gemm/gemm_program.hpp"

namespace hetero::detail {

ProgramNeed gemm_program(const Arithmetic& arithmetic) {
  return {
      std::string(type_name(arithmetic.type)) + arithmetic.method().kernel_suffix,
      [=](Connection& connection) { return build_best_kernels(connection, arithmetic); },
      [arithmetic](const Device& device) { return obstacle_to_double(device, is_double(arithmetic.type)); },
      [arithmetic](const Device& device) {
        return has_chosen_kernels(device.settings().cache, device.traits(), arithmetic);
      }};
}

GemmWork::OnDevice GemmWork::lay_out_on(const ReadyDevice& ready, int devices) const {
  const Device& device = *ready.device;
  OnDevice layout{&device};
  for (const Axis axis : {row_axis, col_axis}) {
    const KeptHandle& kept = kept_[axis];
    if (!kept || device.traits().reads_host_memory || kept->bytes > device.traits().largest_buffer) continue;
    const Index more =
        layout.keeps[row_axis] && kept == kept_[row_axis] ? 0 : KeptCopy::bytes_on(device, *kept);
    layout.keeps[axis] = layout.kept_bytes + more <= room_for_kept(device.budget());
    layout.kept_bytes += layout.keeps[axis] ? more : 0;
  }
  const auto fits_with = [&](const ProgramFacts& kernel, bool busy) {
    const DeviceLimits limits{device.traits(), kernel, device.budget() - layout.kept_bytes,
                              devices,         busy,   layout.kept_bytes > 0};
    layout.kernel = kernel;
    layout.tiling = choose_tiling(problem_, workload_, limits);
    return layout.tiling.fits(limits);
  };
  const ProgramFacts& best = ready.facts.for_product({problem_.m, problem_.n, problem_.k});
  // What is redone depends on the tiles, so other calls must not change those. Its buffers may not fit.
  if (best.converts() && fits_with(best, false) &&
      (best.if_streamed || layout.tiling.grid.reuse == Reuse::all_panels)) {
    layout.redone = std::make_shared<std::atomic<double>>(0);
  } else {
    fits_with(ready.facts, ready.busy);
  }
  if (layout.keeps[row_axis]) layout.tiling.grid.row_bytes = 0;
  if (layout.keeps[col_axis]) layout.tiling.grid.col_bytes = 0;
  return layout;
}

StepShape GemmWork::lay_out(const Box& part, std::span<const ReadyDevice> devices, int threads) {
  const bool any_copied_whole =
      std::ranges::any_of(kept_, [](const KeptHandle& kept) { return kept && !kept->block_by_block; });
  workload_ = gemm_workload(problem_, part, !devices.empty() && !any_copied_whole);
  // One grain of C for each unit. Even a single thread wants a few, or it does little but pack.
  const auto least_work = [&](int units) {
    if (workload_.cut_depth) return workload_.work(part) / 128;
    return std::max(units, 4) * workload_.work_of(workload_.grain[row_axis], workload_.grain[col_axis]);
  };
  StepShape shape{workload_,
                  type_name(problem_.operand_type()),
                  seconds_per_flop(problem_.type),
                  {{{}, least_work(threads)}}};
  devices_.clear();
  for (const ReadyDevice& ready : devices) {
    devices_.push_back(lay_out_on(ready, int(devices.size())));
    shape.profiles.push_back(
        {{}, least_work(ready.device->traits().info.compute_units), devices_.back().tiling.grid});
  }
  if (devices.empty()) return shape;
  for (const Axis axis : {row_axis, col_axis}) {
    if (kept_[axis]) shape.kind += kept_[axis]->block_by_block ? "+blocks" : "+kept";
    if (pinned_for(*devices[0].device, problem_.lines(axis))) shape.kind += "+pinned";
  }
  if (devices_[0].tiling.grid.reuse != Reuse::all_panels && !workload_.cut_depth) shape.kind += "+streamed";
  if (std::ranges::any_of(devices_, [](const OnDevice& each) { return each.redone != nullptr; }))
    shape.kind += "+emulated";
  if (problem_.triangle) shape.kind += "+triangle";
  if (checks_) shape.kind += "+checked";
  return shape;
}

Problem GemmWork::target_of(int worker) {
  if (!workload_.cut_depth) return problem_;
  const std::lock_guard lock(mutex_);
  if (!adds_to_c_) adds_to_c_ = worker;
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
  return flags_.watched(cpu_.tile(target_of(0).part(tile), threads));
}

DeviceWork GemmWork::device_work(int worker) {
  const auto& [device, keeps, kept_bytes, kernel, tiling, redone] = devices_[worker - 1];
  GemmRecipe recipe{
      problem_,
      target_of(worker),
      workload_,
      kernel,
      tiling,
      {pinned_for(*device, problem_.lines(row_axis)), pinned_for(*device, problem_.lines(col_axis))},
      {},
      checks_,
      &cpu_,
      &flags_,
      redone};
  for (const Axis axis : {row_axis, col_axis}) {
    if (keeps[axis]) recipe.kept[axis].emplace(kept_[axis], *device);
  }
  return {gemm_passes(std::move(recipe)), tiling.device_bytes() + kept_bytes};
}

DeviceUse GemmWork::use_of(int worker, const ProgramFacts& /*program*/) const {
  const OnDevice& layout = devices_[worker - 1];
  return {layout.kernel, layout.redone ? layout.redone->load() : 0};
}

void GemmWork::begin() {
  if (workload_.cut_depth) flags_.watch([&] { scale(problem_.part(workload_.whole)); });
}

// In the order of the workers, so that a fixed split gives the same bits each time.
void GemmWork::end() {
  const Box& part = workload_.whole;
  Problem target = problem_.part(part);
  target.beta = 1;
  const Index offset = (part.rows.begin + part.cols.begin * problem_.m) * element_bytes(problem_.type);
  flags_.watch([&] {
    for (const auto& [worker, sum] : partial_sums_) merge(target, sum.data() + offset, problem_.m);
  });
  partial_sums_.clear();
  adds_to_c_.reset();
}

}  // namespace hetero::detail
