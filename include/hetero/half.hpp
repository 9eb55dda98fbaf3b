// 16-bit storage types for A and B. They convert to and from float, and have no arithmetic of their own.
#pragma once

#include <bit>
#include <cstdint>
#include <hetero/error.hpp>  // it refuses an older C++
#include <type_traits>

namespace hetero {

// IEEE's binary16: 11 bits of precision, up to 65504. The conversions have no branch, so loops vectorise.
struct Half {
  Half() = default;

  // Rounds to nearest.
  explicit Half(float value) {
    const auto all = std::bit_cast<std::uint32_t>(value);
    const auto size = std::int32_t(all & 0x7fffffff);
    const std::int32_t normal = (size - (112 << 23) + 0xfff + (size >> 13 & 1)) >> 13;
    // The last place of 0.5 is worth as much as that of a denormal half.
    const std::int32_t denormal = std::bit_cast<std::int32_t>(std::bit_cast<float>(size) + 0.5F) & 0x7ff;
    const std::int32_t is_small = -std::int32_t(size < 113 << 23);
    const std::int32_t finite = (denormal & is_small) | (normal & ~is_small);
    bits = std::uint16_t((all >> 16 & 0x8000) | (finite < 0x7c00 ? finite : 0x7c00) |
                         (size > 0x7f800000 ? 0x200 : 0));
  }

  explicit operator float() const {
    const std::int32_t size = bits & 0x7fff;
    const std::int32_t normal = (size << 13) + (size < 0x7c00 ? 112 << 23 : 224 << 23);
    const auto denormal = std::bit_cast<std::int32_t>(float(size) * 0x1p-24F);
    const std::int32_t is_small = -std::int32_t(size < 0x400);
    return std::bit_cast<float>(std::uint32_t(bits & 0x8000) << 16 |
                                std::uint32_t((denormal & is_small) | (normal & ~is_small)));
  }

  std::uint16_t bits;
};

// The upper half of a float: 8 bits of precision, and all of its range.
struct BFloat16 {
  BFloat16() = default;

  // Rounds to nearest.
  explicit BFloat16(float value) {
    const auto all = std::bit_cast<std::uint32_t>(value);
    const bool is_nan = (all & 0x7fffffff) > 0x7f800000;
    bits = std::uint16_t((is_nan ? all | 0x400000 : all + 0x7fff + (all >> 16 & 1)) >> 16);
  }

  explicit operator float() const { return std::bit_cast<float>(std::uint32_t(bits) << 16); }

  std::uint16_t bits;
};

namespace detail {

template <class T>
concept HalfType = std::is_same_v<T, Half> || std::is_same_v<T, BFloat16>;

template <class A, class B, class C>
concept HalfProduct = HalfType<std::remove_const_t<A>> && std::is_same_v<const A, const B> &&
    (std::is_same_v<C, std::remove_const_t<A>> || std::is_same_v<C, float>);

}  // namespace detail

}  // namespace hetero
