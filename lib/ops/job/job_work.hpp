// A user's job, as work for the executor. Its box has the job's rows, one column and one term of depth.
#pragma once

#include "executor/work.hpp"
#include "ops/job/reductions.hpp"

namespace hetero::detail {

class JobWork final : public Work {
 public:
  // Throws Error if the arguments do not fit the job.
  JobWork(const Job& job, std::span<const JobArgument> arguments, const JobFunction& function, bool check);

  // Whole work-groups only, so it may be empty.
  [[nodiscard]] Box whole() const { return {{0, job_.size / indexes_per_row()}, {0, 1}, {0, 1}}; }
  [[nodiscard]] Index indexes_per_row() const { return std::max(1, job_.group_size); }

  [[nodiscard]] ProgramNeed program() const override;
  [[nodiscard]] const char* cpu_kernel() const override { return "function"; }
  StepShape lay_out(const Box& part, std::span<const ReadyDevice> devices, int threads) override;
  std::unique_ptr<CpuTile> cpu_tile(const Box& tile, int threads) override;
  DeviceWork device_work(int worker) override;

  // Does the indexes past the last whole group on this thread, stores the reductions, and completes the
  // report and the trace of the call that began at `start`.
  void finish(Report& report, double start);

  [[nodiscard]] std::span<const Parameter> parameters() const { return parameters_; }

 private:
  class Tile;

  // `sums` has a place for each reduction, which this sets to the partial result.
  void call_function(Range indexes, std::span<std::byte* const> sums) const;
  bool redo(Range rows, std::span<const std::byte* const> slices);

  // Bytes on a device: for the whole call, and for each row of a tile.
  struct Footprint {
    Index whole = 0;
    Index largest_whole = 0;
    Index halos = 0;
    Index row = 0;
    Index row_uploaded = 0;
    Index row_downloaded = 0;

    [[nodiscard]] Index most_rows_on(const Device& device) const;
  };

  const Job& job_;
  const JobFunction& function_;
  const bool check_;
  const std::vector<Parameter> parameters_;
  Reductions reductions_;
  Footprint footprint_;
  std::string key_;
  std::span<const ReadyDevice> devices_;
  Range rows_;
  std::vector<Index> cells_;  // the most rows in a tile, for each device
};

}  // namespace hetero::detail
