#include "ops/batch/batch_work.hpp"

#include <fmt/format.h>

#include "opencl/pinned.hpp"
#include "ops/batch/batch_kernel.hpp"
#include "ops/batch/batch_passes.hpp"
#include "ops/gemm/gemm_work.hpp"

namespace hetero::detail {
namespace {

// Beyond these, a matrix would not fit a staging slot, or would outlast a weak GPU's share of its watchdog.
constexpr Index largest_result_bytes = 8 << 20;
constexpr Index largest_operand_bytes = 16 << 20;
constexpr double most_matrix_flops = 5e9;
// Keeps the work-items of a launch within 32 bits.
constexpr Index most_groups = 1 << 22;

// Bytes on a device.
struct Footprint {
  explicit Footprint(const Batch& batch)
      : result(batch.first.m * batch.first.n * element_bytes(batch.first.type)), largest(result) {
    for (const Axis axis : {row_axis, col_axis}) {
      const Stack stack = batch.operands(axis);
      (stack.stride == 0 ? shared : operands) += stack.lines.total_bytes();
      largest = std::max(largest, stack.lines.total_bytes());
    }
  }

  [[nodiscard]] Index of_tiles(Index matrices) const {
    return shared + batch_tiles_in_flight * matrices * (operands + result);
  }

  [[nodiscard]] Index most_matrices_on(const Device& device, Index memory) const {
    return std::min((memory - shared) / (of_tiles(1) - shared), device.traits().largest_buffer / largest);
  }

  Index shared = 0;    // once
  Index operands = 0;  // for each matrix
  Index result;
  Index largest;  // of one A, B or C
};

// Threads take runs of matrices in turn; or, if there are too few, strips of their columns.
class BatchTile final : public CpuTile {
 public:
  BatchTile(const Batch& batch, int threads, CpuWorker& cpu) : batch_(batch), cpu_(cpu) {
    // Small matrices are bound by memory, where a byte costs as much as many flops.
    constexpr double flops_per_byte = 8;
    const Footprint bytes(batch);
    const double cost = std::max(batch.first.flops(), flops_per_byte * double(bytes.operands + bytes.result));
    run_ = std::max<Index>(1, Index(flops_per_woken_thread / cost));
    constexpr Index narrowest_strip = 96;
    if (run_ == 1)
      strips_ = std::min(ceil_div(2 * Index{threads}, batch.count), ceil_div(batch.first.n, narrowest_strip));
    tasks_ = ceil_div(batch.count, run_) * strips_;
    threads_ = int(std::min<Index>(threads, tasks_));
  }

  [[nodiscard]] int threads() const override { return threads_; }
  [[nodiscard]] double progress() const override { return std::min(1.0, double(next_) / double(tasks_)); }

  void work(int /*thread*/, const Pause& pause) override {
    for (Index task = 0; pause() && (task = next_++) < tasks_;) {
      const Index first = task / strips_ * run_;
      Batch part = batch_.part({first, std::min(first + run_, batch_.count)});
      part.first = part.first.part(
          {{0, part.first.m}, part_of(part.first.n, strips_, task % strips_, 8), {0, part.first.k}});
      cpu_.multiply(part, pause);
    }
  }

 private:
  const Batch batch_;
  CpuWorker& cpu_;
  Index run_;
  Index strips_ = 1;
  Index tasks_;
  int threads_;
  std::atomic<Index> next_{0};
};

}  // namespace

bool BatchWork::suits(const Batch& batch) {
  const Footprint bytes(batch);
  const double flops = batch.first.flops();
  const bool few = batch.count < batch_tiles_in_flight && flops >= 2 * flops_per_woken_thread;
  return !few && flops <= most_matrix_flops && bytes.result <= largest_result_bytes &&
         bytes.largest <= largest_operand_bytes;
}

ProgramNeed BatchWork::program() const {
  const Type type = batch_.first.operand_type();
  const int per_item = BatchKernel::per_item_for(batch_.first);
  return {fmt::format("{}-batch{}", type_name(type), per_item),
          [=](Connection& connection) { return std::make_unique<BatchProgram>(connection, type, per_item); },
          [type, bytes = Footprint(batch_)](const Device& device) {
            return bytes.most_matrices_on(device, device.memory()) < 1
                       ? "one product of the batch does not fit in its buffers"
                       : obstacle_to_double(device, is_double(type));
          }};
}

StepShape BatchWork::lay_out(const Box& part, std::span<const ReadyDevice> devices, int threads) {
  const Problem& first = batch_.first;
  const Footprint bytes(batch_);
  const Index count = part.rows.size();
  const auto least_work = [&](Index matrices) {
    return first.flops() * double(std::clamp<Index>(matrices, 1, ceil_div(count, 16)));
  };
  constexpr Index grains_per_batch = 1024;
  const Index grain = ceil_div(count, grains_per_batch);
  StepShape shape{{.whole = part, .grain = {grain, 1, 1}, .work_per_point = first.flops()},
                  program().key + (settings_.check ? "+checked" : ""),
                  seconds_per_flop(first.type),
                  {{{}, least_work(std::max<Index>(4 * grain, threads))}}};
  devices_ = devices;
  sizes_.clear();
  const double total_bytes = double(count) * double(bytes.operands + bytes.result);
  for (const ReadyDevice& ready : devices) {
    const Device& device = *ready.device;
    const Index slot_bytes =
        std::max(slot_bytes_for(device.traits(), total_bytes, int(devices.size())), bytes.result);
    const Index most_blocks = ceil_div(first.m * reals_per_element(first.type), 4) * ceil_div(first.n, 4);
    const Index cell = std::min({count, slot_bytes / bytes.largest, most_groups / most_blocks,
                                 Index(launch_flops(device.traits(), first.type) / first.flops()),
                                 bytes.most_matrices_on(device, device.budget())});
    sizes_.push_back({std::max<Index>(1, cell), slot_bytes});
    shape.profiles.push_back({{},
                              least_work(sizes_.back().cell / 4),
                              {.cell = {sizes_.back().cell, 1, 1},
                               .reuse = Reuse::all_panels,
                               .row_bytes = double(bytes.operands),
                               .col_bytes = double(bytes.shared),
                               .result_bytes = double(bytes.result)}});
  }
  return shape;
}

std::unique_ptr<CpuTile> BatchWork::cpu_tile(const Box& tile, int threads) {
  return flags_.watched(std::make_unique<BatchTile>(batch_.part(tile.rows), threads, cpu_));
}

DeviceWork BatchWork::device_work(int worker) {
  const auto pinned = [&](Axis axis) {
    return pinned_for(*devices_[worker - 1].device, batch_.operands(axis).span());
  };
  const auto [cell, slot_bytes] = sizes_[worker - 1];
  return {
      batch_passes(
          {batch_, cell, slot_bytes, {pinned(row_axis), pinned(col_axis)}, settings_.check, &cpu_, &flags_}),
      Footprint(batch_).of_tiles(cell)};
}

}  // namespace hetero::detail
