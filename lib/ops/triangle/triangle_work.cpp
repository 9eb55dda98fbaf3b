#include "ops/triangle/triangle_work.hpp"

#include <fmt/format.h>

#include "opencl/slots.hpp"
#include "ops/gemm/gemm_work.hpp"
#include "ops/triangle/substituter.hpp"
#include "ops/triangle/triangle_kernels.hpp"

namespace hetero::detail {
namespace {

// Each thread takes a band of columns through the whole triangle, so none waits for another.
class BandsTile final : public CpuTile {
 public:
  BandsTile(TriangleProblem problem, Index block_size, int threads, CpuWorker& cpu)
      : problem_(std::move(problem)),
        block_size_(block_size),
        lanes_(cpu.strips(problem_.t.type).lanes),
        threads_(int(std::min<Index>(threads, ceil_div(problem_.b.cols, lanes_)))),
        bands_(count_bands(cpu.core_speed_ratio())),
        scratch_bytes_(Substituter::scratch_bytes(problem_.t.type, block_size)),
        scratch_(cpu.workspaces(), threads_ * scratch_bytes_),
        cpu_(cpu) {}

  [[nodiscard]] int threads() const override { return threads_; }
  [[nodiscard]] double progress() const override { return double(finished_) / double(bands_); }

  void work(int thread, const Pause& pause) override {
    const Substituter substituter(cpu_, problem_.t.type, block_size_,
                                  scratch_.data() + thread * scratch_bytes_);
    for (Index band = 0; pause() && (band = next_++) < bands_; ++finished_) {
      const Range cols = part_of(problem_.b.cols, bands_, band, lanes_);
      if (cols.size() > 0) substituter.run(problem_.columns(cols), pause);
    }
  }

 private:
  // T is packed again for each band, so they are wide. Beside little cores, the big ones take more of them.
  [[nodiscard]] Index count_bands(int core_speed_ratio) const {
    constexpr Range widths{48, 384};
    const Index cols = problem_.b.cols;
    const Index each = std::min<Index>(core_speed_ratio, cols / (threads_ * widths.begin));
    return threads_ * std::max(each, ceil_div(cols, threads_ * widths.end));
  }

  const TriangleProblem problem_;
  const Index block_size_;
  const Index lanes_;
  const int threads_;
  const Index bands_;
  const Index scratch_bytes_;
  const Workspaces::Lease scratch_;
  CpuWorker& cpu_;
  std::atomic<Index> next_{0};
  std::atomic<Index> finished_{0};
};

// A diagonal block takes as long for few columns as for many, so tiles are as wide as lets some overlap.
TriangleBuffers buffers_on(const Device& device, const TriangleProblem& problem, Index block_size) {
  constexpr Index least_tiles = 4;
  constexpr Range widths{512, 2048};
  const Type type = problem.t.type;
  const double flops_per_column = flops_per_point(type) * double(problem.order() * block_size);
  const Index wanted =
      std::min({std::clamp(ceil_div(problem.b.cols, least_tiles), widths.begin, widths.end),
                Index(launch_flops(device.traits(), type) / flops_per_column), problem.b.cols});
  for (Index width = round_up(std::max<Index>(1, wanted), widest_block);; width -= widest_block) {
    const TriangleBuffers buffers(type, problem.order(), block_size, width);
    if (width == widest_block || buffers.fit(device.budget(), device.traits().largest_buffer)) return buffers;
  }
}

}  // namespace

TriangleWork::TriangleWork(TriangleProblem problem, Index block_size, bool checks, CpuWorker& cpu)
    : problem_(std::move(problem)), block_size_(block_size), checks_(checks), cpu_(cpu) {
  // Devices get B's stored values.
  if (!problem_.b.conjugated) return;
  problem_.t = problem_.t.conjugate();
  problem_.b = problem_.b.conjugate();
}

ProgramNeed TriangleWork::program() const {
  const Type type = problem_.t.type;
  return {fmt::format("{}-{}", type_name(type), problem_.name()),
          [type, way = problem_.way](Connection& connection) {
            return std::make_unique<TriangleKernels>(connection, type, way);
          },
          [type, least = TriangleBuffers(type, problem_.order(), block_size_)](const Device& device) {
            return least.fit(device.memory(), device.traits().largest_buffer)
                       ? obstacle_to_double(device, is_double(type))
                       : "the triangle does not fit in its buffers";
          }};
}

StepShape TriangleWork::lay_out(const Box& part, std::span<const ReadyDevice> devices, int threads) {
  const Type type = problem_.t.type;
  const auto least_work = [&](Index cols) {
    return problem_.flops_per_column() * double(std::min(cols, ceil_div(part.rows.size(), 4)));
  };
  // With fewer columns than a strip for each thread, the CPU is slower than its rate says.
  const Index grain =
      std::min(Index{threads} * cpu_.strips(type).lanes, round_up(ceil_div(problem_.b.cols, 4), 32));
  StepShape shape{{.whole = part, .grain = {grain, 1, 1}, .work_per_point = problem_.flops_per_column()},
                  fmt::format("{}{}{}", program().key, std::bit_ceil(std::uint64_t(problem_.order())),
                              checks_ ? "+checked" : ""),
                  seconds_per_flop(type),
                  {{{}, least_work(2 * grain)}}};
  const auto column_bytes = double(problem_.order() * element_bytes(type));
  orders_.clear();
  for (const ReadyDevice& ready : devices) {
    const TriangleBuffers buffers = buffers_on(*ready.device, problem_, block_size_);
    const Index slot_bytes = slot_bytes_for(ready.device->traits(),
                                            2 * column_bytes * double(problem_.b.cols), int(devices.size()));
    orders_.push_back({problem_, buffers, slot_bytes, checks_, &cpu_});
    shape.profiles.push_back({{},
                              least_work(buffers.width),
                              {.cell = {buffers.width, 1, 1},
                               .reuse = Reuse::all_panels,
                               .row_bytes = column_bytes,
                               .col_bytes = column_bytes * double(problem_.order()) / 2,
                               .result_bytes = column_bytes}});
  }
  return shape;
}

std::unique_ptr<CpuTile> TriangleWork::cpu_tile(const Box& tile, int threads) {
  return std::make_unique<BandsTile>(problem_.columns(tile.rows), block_size_, threads, cpu_);
}

DeviceWork TriangleWork::device_work(int worker) {
  const TriangleOrder& order = orders_[worker - 1];
  return {triangle_passes(order), order.buffers.total()};
}

}  // namespace hetero::detail
