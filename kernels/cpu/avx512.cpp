// 32 registers of 64 bytes, 24 of them sums. Blocks of A fit half of a 1 MiB L2 cache, or a little more.
#include "cpu/register_tile.hpp"

namespace hetero::detail {

const CpuKernel avx512_kernel{"avx512", HETERO_ISA::RegisterTile<float, 64, 8>::table(288, 512),
                              HETERO_ISA::RegisterTile<double, 64, 8>::table(192, 384)};

}  // namespace hetero::detail
