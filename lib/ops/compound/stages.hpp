// A call that is made of several routines, with work on the CPU's threads between them. Each routine chooses
// its own backend, and is checked and recovered on its own.
#pragma once

#include "ops/routine/backends.hpp"
#include "ops/split/column_tile.hpp"
#include "ops/split/split_backend.hpp"

namespace hetero::detail {

class Stages {
 public:
  Stages(Call& call, SharedModel& model, CpuWorker& cpu, Type type, Start start)
      : call_(call),
        model_(model),
        cpu_(cpu),
        start_(start),
        host_(call, cpu, workers_for(call, type, start), type, 0, {}, {}) {}

  // Returns its info.
  Index run(const Routine& routine) { return run_on_a_backend(call_, model_, cpu_, routine, start_); }

  // For copies, products and temporaries between the routines.
  SplitBackend& host() { return host_; }

  // Calls function(cols) for parts of a block, whose memory it reads and writes about once.
  template <class Function>
  void for_columns(const Block& block, Function function) {
    host_.run(ForColumns(block, host_.team().threads(), std::move(function)), block);
  }

  // Calls function(some) for parts of `count` indexes, each of which takes about so many flops.
  template <class Function>
  void for_each(Index count, double flops_each, Function function) {
    class Tile final : public ColumnTile {
     public:
      Tile(Index count, double flops_each, int threads, Function& each)
          : ColumnTile(count,
                       std::clamp<Index>(Index(flops_per_part / flops_each), 1, ceil_div(count, threads)),
                       flops_each * double(count), threads),
            function_(each) {}

     private:
      void run(Range some, int /*thread*/) override { function_(some); }

      Function& function_;
    };
    if (count > 0)
      host_.run(Tile(count, flops_each, host_.team().threads(), function), shape(Type::f64, count, 1));
  }

  // For a product within such a part.
  CpuWorker& cpu() { return cpu_; }

 private:
  static constexpr double flops_per_part = 1e6;

  Call& call_;
  SharedModel& model_;
  CpuWorker& cpu_;
  const Start start_;
  SplitBackend host_;
};

// Such a call, whose arguments have been checked.
struct Compound {
  const char* name;
  Block a;  // which the report describes
  std::vector<Block> results;
  double flops;
  std::function<Index(Stages&)> run;  // gives its info
};

}  // namespace hetero::detail
