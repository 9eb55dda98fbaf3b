// trsm or trmm on one device. A tile is some of B's columns, and has a pass for each diagonal block:
//
//     finish the tile's rows at the block; add their product with the block's panel of T to the later rows'
//     sums
//
// T goes up with the first tile, and stays.
#pragma once

#include "cpu/cpu_worker.hpp"
#include "opencl/device.hpp"
#include "ops/triangle/triangle_buffers.hpp"
#include "ops/triangle/triangle_problem.hpp"

namespace hetero::detail {

struct TriangleOrder {
  TriangleProblem problem;
  TriangleBuffers buffers;
  Index slot_bytes = 0;
  bool check_every_tile = false;
  CpuWorker* cpu = nullptr;  // for the checks
};

PassBuilderFactory triangle_passes(TriangleOrder order);

}  // namespace hetero::detail
