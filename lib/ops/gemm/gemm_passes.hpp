// A multiply on one device: for each stretch of k, upload and pack the panels that are missing, and
// multiply. The device returns the plain product, and the host merges it.
#pragma once

#include <memory>

#include "core/flag_relay.hpp"
#include "cpu/cpu_worker.hpp"
#include "ops/gemm/kept_copy.hpp"
#include "ops/gemm/tiling.hpp"

namespace hetero::detail {

struct GemmRecipe {
  Problem problem;
  Problem target;  // what tiles merge into: the problem itself, or this device's partial sum
  Workload workload;
  ProgramFacts kernel;
  Tiling tiling;
  std::array<std::shared_ptr<const void>, 2> pinned;  // set if A, or B, needs no staging
  std::array<std::optional<KeptCopy>, 2> kept;        // as yet without their parts
  bool check_every_tile = false;
  CpuWorker* cpu = nullptr;                       // for the checks
  FlagRelay* flags = nullptr;                     // for the merges
  std::shared_ptr<std::atomic<double>> redone{};  // gets the work that failed its proof
};

PassBuilderFactory gemm_passes(GemmRecipe recipe);

}  // namespace hetero::detail
