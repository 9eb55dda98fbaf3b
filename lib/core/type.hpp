// The element types, as values.
#pragma once

#include <array>
#include <complex>
#include <hetero/view.hpp>

#include "core/box.hpp"

namespace hetero::detail {

using Scalar = std::complex<double>;

constexpr bool is_complex(Type type) { return type == Type::c64 || type == Type::c128; }
constexpr bool is_double(Type type) { return type == Type::f64 || type == Type::c128; }
constexpr bool is_half(Type type) { return type == Type::f16 || type == Type::bf16; }
// In which products of this type are summed.
constexpr Type sum_type(Type type) { return is_half(type) ? Type::f32 : type; }
constexpr Type real_type(Type type) { return is_double(type) ? Type::f64 : Type::f32; }
constexpr double roundoff_of(Type type) { return is_double(type) ? 0x1p-53 : 0x1p-24; }
constexpr Index reals_per_element(Type type) { return is_complex(type) ? 2 : 1; }
constexpr Index real_bytes(Type type) { return is_double(type) ? 8 : is_half(type) ? 2 : 4; }
constexpr Index element_bytes(Type type) { return reals_per_element(type) * real_bytes(type); }
constexpr double flops_per_point(Type type) { return is_complex(type) ? 8 : 2; }
constexpr const char* type_name(Type type) {
  return std::array{"f32", "f64", "c64", "c128", "f16", "bf16"}[int(type)];
}

// Calls function(T{}) with the C++ type that `type` names, which is not a 16-bit one.
template <class Function>
decltype(auto) with_type(Type type, Function&& function) {
  switch (type) {
    case Type::f32: return function(float{});
    case Type::f64: return function(double{});
    case Type::c64: return function(std::complex<float>{});
    default: return function(std::complex<double>{});
  }
}

template <class Function>
decltype(auto) with_half_type(Type type, Function&& function) {
  return type == Type::f16 ? function(Half{}) : function(BFloat16{});
}

}  // namespace hetero::detail
