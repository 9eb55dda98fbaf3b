#include "ops/job/job_work.hpp"

#include <fmt/format.h>

#include <numeric>

#include "core/aligned.hpp"
#include "opencl/pinned.hpp"
#include "opencl/slots.hpp"
#include "ops/job/job_check.hpp"
#include "ops/job/job_kernel.hpp"
#include "ops/job/job_passes.hpp"
#include "schedule/model.hpp"
#include "store/binary_file.hpp"

namespace hetero::detail {
namespace {

constexpr Index largest_tile_bytes = 64 << 20;
constexpr Index most_indexes_per_launch = 1 << 30;
constexpr Index indexes_to_fill_a_gpu_unit = 2048;
// The cost of an index may vary a hundredfold along the range, so no tile should be much of it.
constexpr Index fewest_cells = 64;
constexpr Index grains_per_range = 4096;
// A kernel's build depends on the bytes for each index only through the vectors that divide them.
constexpr Index widest_type = 128;
// Between chunks, a thread stages and merges for the devices.
constexpr Index chunks_per_thread = 128;

}  // namespace

// Threads take chunks of the indexes in turn. Each chunk has its own partial results.
class JobWork::Tile final : public CpuTile {
 public:
  Tile(JobWork& work, Range indexes, int threads)
      : work_(work),
        indexes_(indexes),
        chunks_(std::min(indexes.size(), threads * chunks_per_thread)),
        threads_(int(std::min<Index>(threads, chunks_))),
        partials_(work.parameters_.size()) {
    for (std::size_t index = 0; index < partials_.size(); ++index) {
      const Parameter& parameter = work.parameters_[index];
      if (parameter.kind == ArgumentKind::reduction)
        partials_[index] = allocate_aligned((chunks_ + threads_) * stride_of(parameter));
    }
  }

  [[nodiscard]] int threads() const override { return threads_; }
  [[nodiscard]] double progress() const override { return double(chunks_done_) / double(chunks_); }

  void work(int thread, const Pause& pause) override {
    for (Index chunk = next_chunk_++; chunk < chunks_; chunk = next_chunk_++) {
      run_chunk(chunk, thread);
      if (++chunks_done_ == chunks_) hand_in_partials();
      if (!pause()) return;
    }
  }

 private:
  // A thread adds up in cache lines of its own, which lie after the chunks' results.
  static Index stride_of(const Parameter& reduction) { return round_up(reduction.element_bytes, 128); }

  void run_chunk(Index chunk, int thread) {
    const Range part = part_of(indexes_.size(), chunks_, chunk);
    const auto& parameters = work_.parameters_;
    std::vector<std::byte*> sums(parameters.size());
    for (std::size_t index = 0; index < sums.size(); ++index) {
      if (partials_[index])
        sums[index] = partials_[index].get() + (chunks_ + thread) * stride_of(parameters[index]);
    }
    work_.call_function({indexes_.begin + part.begin, indexes_.begin + part.end}, sums);
    for (std::size_t index = 0; index < sums.size(); ++index) {
      const Index bytes = parameters[index].element_bytes;
      if (partials_[index]) std::memcpy(partials_[index].get() + chunk * bytes, sums[index], bytes);
    }
  }

  void hand_in_partials() {
    for (std::size_t index = 0; index < partials_.size(); ++index) {
      if (partials_[index])
        work_.reductions_.add(index, indexes_.begin / work_.indexes_per_row(), partials_[index].get(),
                              chunks_);
    }
  }

  JobWork& work_;
  Range indexes_;
  Index chunks_;
  int threads_;
  std::vector<AlignedBytes> partials_;
  std::atomic<Index> next_chunk_{0};
  std::atomic<Index> chunks_done_{0};
};

JobWork::JobWork(const Job& job, std::span<const JobArgument> arguments, const JobFunction& function,
                 bool check)
    : job_(job),
      function_(function),
      check_(check),
      parameters_(checked_parameters(job, arguments)),
      reductions_(arguments) {
  std::string identity = fmt::format("{}\n{} {}", job.source, job.kernel, job.group_size);
  if (asks_for_size(job.source)) identity += fmt::format(" of {}", job.size);
  for (const Parameter& parameter : parameters_) {
    identity += fmt::format(" {}:{}:{}:{}", int(parameter.kind), int(parameter.number),
                            parameter.element_bytes, std::gcd(parameter.index_bytes, widest_type));
    const Index whole_bytes = parameter.kind == ArgumentKind::whole ? parameter.bytes : 0;
    if (parameter.halo_bytes > 0) identity += "+halo";
    footprint_.halos += 2 * parameter.halo_bytes;
    footprint_.whole += whole_bytes;
    footprint_.largest_whole = std::max(footprint_.largest_whole, whole_bytes);
    footprint_.row += parameter.row_bytes;
    footprint_.row_uploaded += parameter.is_uploaded() ? parameter.row_bytes : 0;
    footprint_.row_downloaded += parameter.is_downloaded() ? parameter.row_bytes : 0;
  }
  key_ = std::string(job_prefix) + fingerprint(identity);
}

void JobWork::call_function(Range indexes, std::span<std::byte* const> sums) const {
  std::vector<void*> addresses(parameters_.size());
  for (std::size_t index = 0; index < addresses.size(); ++index) {
    const Parameter& parameter = parameters_[index];
    // A scalar's copy, since the original may be an element that the job writes.
    addresses[index] = parameter.kind == ArgumentKind::scalar
                           ? const_cast<std::byte*>(parameter.value.data())
                           : parameter.data + indexes.begin * parameter.index_bytes;
    if (parameter.kind == ArgumentKind::reduction)
      addresses[index] = std::memcpy(sums[index], parameter.value.data(), parameter.element_bytes);
  }
  const InsideCall inside;
  function_({indexes.begin, indexes.size()}, addresses.data());
}

bool JobWork::redo(Range rows, std::span<const std::byte* const> slices) {
  std::vector<AlignedBytes> partials(parameters_.size());
  bool reduces = false;
  for (std::size_t index = 0; index < partials.size(); ++index) {
    if (parameters_[index].kind != ArgumentKind::reduction) continue;
    partials[index] = allocate_aligned(rows.size() * parameters_[index].row_bytes);
    reduces = true;
  }
  std::vector<std::byte*> sums(parameters_.size());
  const Index rows_at_once = reduces ? 1 : rows.size();
  for (Index row = rows.begin; row < rows.end; row += rows_at_once) {
    for (std::size_t index = 0; index < sums.size(); ++index) {
      if (partials[index])
        sums[index] = partials[index].get() + (row - rows.begin) * parameters_[index].row_bytes;
    }
    call_function({row * indexes_per_row(), (row + rows_at_once) * indexes_per_row()}, sums);
  }
  bool agreed = true;
  for (std::size_t index = 0, slice = 0; index < parameters_.size(); ++index) {
    const Parameter& parameter = parameters_[index];
    if (!parameter.is_downloaded()) continue;
    const std::byte* own =
        partials[index] ? partials[index].get() : parameter.data + rows.begin * parameter.row_bytes;
    agreed &= agree(parameter, slices[slice++], own, rows.size() * parameter.row_bytes);
    if (partials[index]) reductions_.add(index, rows.begin, own, rows.size());
  }
  return agreed;
}

Index JobWork::Footprint::most_rows_on(const Device& device) const {
  const Index largest_buffer = device.traits().largest_buffer;
  if (largest_whole > largest_buffer) return 0;
  return std::min({(device.memory() - whole) / job_tiles_in_flight - halos, largest_buffer - halos,
                   largest_tile_bytes}) /
         std::max<Index>(1, row);
}

ProgramNeed JobWork::program() const {
  const bool uses_double = std::ranges::any_of(parameters_, [](const Parameter& parameter) {
    return parameter.number == JobArgument::Number::floating && parameter.element_bytes == sizeof(double);
  });
  return {key_,
          [source = job_.source, name = job_.kernel, size = job_.size, group = job_.group_size,
           parameters = parameters_](Connection& connection) {
            return std::make_unique<JobKernel>(connection, source, name, size, group, parameters);
          },
          [uses_double, footprint = footprint_](const Device& device) {
            return footprint.most_rows_on(device) < 1
                       ? "the whole() arrays, or one work-group's slices, do not fit in its buffers"
                       : obstacle_to_double(device, uses_double);
          }};
}

StepShape JobWork::lay_out(const Box& part, std::span<const ReadyDevice> devices, int threads) {
  devices_ = devices;
  rows_ = part.rows;
  cells_.clear();
  const Index rows = part.rows.size();
  // Without a group size, whole groups of the usual one spare a second launch.
  const Index fine = ceil_div(rows, grains_per_range);
  const Index grain = job_.group_size == 0 && fine > 16 ? round_up(fine, 128) : fine;
  const auto in_indexes = [&](Index count) {
    return double(std::clamp<Index>(count, 1, ceil_div(rows, 16)) * indexes_per_row());
  };

  constexpr double guessed_seconds_per_index = 1e-8;
  // An index with many more elements is likely to cost more.
  const std::string kind = fmt::format("{}-{}", key_, std::bit_width(std::uint64_t(footprint_.row)));
  StepShape shape{{.whole = part, .grain = {grain, 1, 1}, .work_per_point = double(indexes_per_row())},
                  kind,
                  guessed_seconds_per_index,
                  {{{}, in_indexes(std::max<Index>(grain, threads))}}};
  for (const ReadyDevice& ready : devices) {
    const DeviceInfo& device = ready.device->traits().info;
    const Index to_fill =
        device.compute_units *
        (device.kind == DeviceKind::cpu ? 1 : ceil_div(indexes_to_fill_a_gpu_unit, indexes_per_row()));
    const Index wanted = round_up(std::max(ceil_div(rows, fewest_cells), std::min(to_fill, rows)), grain);
    const Index most =
        std::min(most_indexes_per_launch / indexes_per_row(), footprint_.most_rows_on(*ready.device));
    cells_.push_back(std::max<Index>(1, std::min(wanted, most)));
    shape.profiles.push_back({{},
                              in_indexes(std::max(grain, to_fill)),
                              {.cell = {cells_.back(), 1, 1},
                               .reuse = Reuse::all_panels,
                               .row_bytes = double(footprint_.row_uploaded),
                               .col_bytes = double(footprint_.whole),
                               .result_bytes = double(footprint_.row_downloaded)}});
  }
  return shape;
}

std::unique_ptr<CpuTile> JobWork::cpu_tile(const Box& tile, int threads) {
  return std::make_unique<Tile>(
      *this, Range{tile.rows.begin * indexes_per_row(), tile.rows.end * indexes_per_row()}, threads);
}

DeviceWork JobWork::device_work(int worker) {
  const Range rows = rows_;
  const Index cell = cells_[worker - 1];
  const double bytes = double(footprint_.whole) +
                       double(rows.size()) * double(footprint_.row_uploaded + footprint_.row_downloaded);
  // A row's results, and their padding, must fit in one slot.
  const auto one_row =
      std::uint64_t(footprint_.row_downloaded + PassBuilder::slice_alignment * std::ssize(parameters_));
  JobRecipe recipe{
      parameters_,
      {},
      cell,
      std::max(slot_bytes_for(devices_[worker - 1].device->traits(), bytes, int(devices_.size())),
               Index(std::bit_ceil(one_row))),
      &reductions_,
      {}};
  if (check_) recipe.redo = std::bind_front(&JobWork::redo, this);
  for (const Parameter& parameter : parameters_) {
    recipe.pinned.push_back(parameter.is_uploaded() && parameter.kind != ArgumentKind::reduction
                                ? pinned_for(*devices_[worker - 1].device, parameter.lines(rows))
                                : nullptr);
  }
  return {job_passes(std::move(recipe)),
          footprint_.whole + job_tiles_in_flight * (cell * footprint_.row + footprint_.halos)};
}

void JobWork::finish(Report& report, double start) {
  const Range left_over{whole().rows.end * indexes_per_row(), job_.size};
  const double began = now();
  if (left_over.size() > 0) Tile(*this, left_over, 1).work(0, [] { return true; });
  reductions_.store_results();

  report.type = "job";
  report.m = job_.size;
  report.n = report.k = 1;
  report.seconds = now() - start;
  report.gflops = 0;
  if (Trace* trace = job_.call.trace) {
    for (Span& span : *trace) {
      span.row *= indexes_per_row();
      span.rows *= indexes_per_row();
    }
    if (left_over.size() > 0)
      trace->push_back(
          {0, Activity::multiply, began - start, report.seconds, left_over.begin, 0, left_over.size(), 1, 1});
  }
  if (left_over.size() == 0) return;
  const double share = double(left_over.size()) / double(job_.size);
  for (WorkerReport& worker : report.workers) worker.share *= 1 - share;
  WorkerReport& cpu = report.workers.front();
  cpu.share += share;
  cpu.kernel = cpu_kernel();
  cpu.idle_reason.reset();
}

}  // namespace hetero::detail
