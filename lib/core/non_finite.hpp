// Tells infinities and NaNs by their bits, in any type and with no branch.
#pragma once

#include <cstring>

#include "core/problem.hpp"

namespace hetero::detail {

// They alone have an exponent of all ones, so that adding one to it carries into the sign's place. The masks
// are for a word of as many numbers as fit.
struct ExponentProbe {
  explicit constexpr ExponentProbe(Type type)
      : exponents(is_double(type)      ? 0x7ff0000000000000
                  : type == Type::f16  ? 0x7c007c007c007c00
                  : type == Type::bf16 ? 0x7f807f807f807f80
                                       : 0x7f8000007f800000),
        ones(exponents & ~(exponents << 1)) {}

  // Those of several words may be joined by "or".
  [[nodiscard]] constexpr std::uint64_t carries(std::uint64_t word) const {
    return (word & exponents) + ones;
  }
  [[nodiscard]] constexpr bool shows_non_finite(std::uint64_t carried) const {
    return (carried & (exponents + ones)) != 0;
  }

  [[nodiscard]] bool finds_non_finite(const std::byte* numbers, Index bytes) const {
    std::uint64_t carried = 0;
    const auto add = [&](Index at, auto word) {
      std::memcpy(&word, numbers + at, sizeof(word));
      carried |= carries(word);
    };
    // The hardware stops fetching ahead at each page.
    constexpr Index line = 64;
    constexpr Index ahead = 4096;
    Index done = 0;
    for (; done + ahead < bytes; done += line) {
      __builtin_prefetch(numbers + done + ahead, 0, 2);
      for (Index at = 0; at < line; at += 8) add(done + at, std::uint64_t{});
    }
    for (; done + 8 <= bytes; done += 8) add(done, std::uint64_t{});
    if ((bytes & 4) != 0) add(bytes & ~7, std::uint32_t{});
    if ((bytes & 2) != 0) add(bytes & ~3, std::uint16_t{});
    return shows_non_finite(carried);
  }

  std::uint64_t exponents;
  std::uint64_t ones;
};

}  // namespace hetero::detail
