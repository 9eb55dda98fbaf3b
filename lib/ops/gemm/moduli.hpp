// The moduli of the method `residue`, and the constants that recombine their residues.
#pragma once

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>
#include <cstdint>
#include <string>

namespace hetero::detail {

// Coprime, and each the largest that is so. Their product is 2^117.8.
inline constexpr std::array<std::uint32_t, 15> moduli{256, 255, 253, 251, 247, 241, 239, 233,
                                                      229, 227, 223, 217, 211, 199, 197};

// `factor` times all the moduli but `left_out`, in 32-bit limbs from the lowest.
inline std::array<std::uint32_t, 4> times_moduli(std::uint32_t factor, std::uint32_t left_out = 0) {
  std::array<std::uint32_t, 4> limbs{factor};
  for (const std::uint64_t modulus : moduli) {
    if (modulus == left_out) continue;
    std::uint64_t carry = 0;
    for (std::uint32_t& limb : limbs) limb = std::uint32_t(carry = (carry >> 32) + limb * modulus);
  }
  return limbs;
}

// In OpenCL C, as kernels/opencl/residue.cl describes them.
inline std::string moduli_tables() {
  std::string weights;
  std::string fractions;
  for (const std::uint32_t modulus : moduli) {
    std::uint32_t others = 1;
    for (const std::uint32_t other : moduli) others = other == modulus ? others : others * other % modulus;
    std::uint32_t inverse = 1;
    while (inverse * others % modulus != 1) ++inverse;
    weights += fmt::format("{{{:#x}}}, ", fmt::join(times_moduli(inverse, modulus), ", "));
    fractions += fmt::format("{}.0f / {}, ", inverse, modulus);
  }
  return fmt::format(
      "constant int moduli[] = {{{}}};\nconstant uint moduli_product[] = {{{:#x}}};\n"
      "constant uint weights[][4] = {{{}}};\nconstant float fractions[] = {{{}}};\n",
      fmt::join(moduli, ", "), fmt::join(times_moduli(1), ", "), weights, fractions);
}

}  // namespace hetero::detail
