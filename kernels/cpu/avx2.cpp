// 16 registers of 32 bytes: 12 sums, 3 vectors of A and a broadcast. Blocks of A fit a 256 KiB L2 cache.
#include "cpu/register_tile.hpp"

namespace hetero::detail {

const CpuKernel avx2_kernel{"avx2", HETERO_ISA::RegisterTile<float, 32, 4>::table(120, 512),
                            HETERO_ISA::RegisterTile<double, 32, 4>::table(96, 320)};

}  // namespace hetero::detail
