// 32 registers of 16 bytes: 24 sums, 3 vectors of A, and up to 4 of B. Blocks of A fit a 256 KiB L2 cache,
// and a sliver each of A and B a 32 KiB L1.
#include "cpu/register_tile.hpp"

namespace hetero::detail {

// A big core such as the Cortex-A76 has twice the multipliers of a little one, and a faster clock.
constexpr int big_to_little = 4;

const CpuKernel neon_kernel{"neon", HETERO_ISA::RegisterTile<float, 16, 8>::table(120, 384),
                            HETERO_ISA::RegisterTile<double, 16, 8>::table(96, 256), big_to_little};

}  // namespace hetero::detail
