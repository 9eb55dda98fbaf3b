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

 private:
  Call& call_;
  SharedModel& model_;
  CpuWorker& cpu_;
  const Start start_;
  SplitBackend host_;
};

// Such a call, whose arguments have been checked.
struct Compound {
  const char* name;
  std::vector<Block> inputs;
  std::vector<Block> results;  // the report describes the first
  double flops;
  std::function<Index(Stages&)> run;  // gives its info
};

}  // namespace hetero::detail
