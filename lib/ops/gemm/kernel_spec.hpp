// Which multiply kernels a device can run, as data. The parameters are explained in kernels/opencl.
#pragma once

#include <map>

#include "core/problem.hpp"
#include "opencl/discovery.hpp"

namespace hetero::detail {

inline constexpr std::string_view matrix_unit_kernel = "matrix-unit";
inline constexpr std::string_view portable_kernel = "portable";
inline constexpr std::string_view vector_kernel = "vector";

// No kernel's block is wider or deeper, and all are powers of two.
inline constexpr Index widest_block = 128;
inline constexpr Index deepest_stage = 32;
// No launch is deeper.
inline constexpr Index deepest_panel = 16384;

// The arithmetic that a kernel is built for.
struct Arithmetic {
  Type type = Type::f64;
  Precision precision = Precision::strict;

  // Complex types share their real type's kernels. tf32 is a wish: only NVIDIA's matrix units grant it.
  [[nodiscard]] bool wants_tf32() const { return precision == Precision::tf32 && !is_double(type); }
  [[nodiscard]] const char* real_name() const {
    return is_double(type) ? "f64" : wants_tf32() ? "tf32" : "f32";
  }
};

struct KernelSpec {
  std::string name;
  std::map<std::string, int, std::less<>> parameters;

  // 0 if it has no such parameter.
  [[nodiscard]] Index operator[](std::string_view parameter) const {
    const auto found = parameters.find(parameter);
    return found == parameters.end() ? 0 : found->second;
  }
  bool operator==(const KernelSpec&) const = default;

  [[nodiscard]] Index group_size() const;
  [[nodiscard]] Index packed_bytes(const Arithmetic& arithmetic) const;
};

// Whether the parameters are consistent, and within what the device reports.
bool suits(const KernelSpec& spec, const Traits& device, const Arithmetic& arithmetic);

// The best first; each later one asks less of the device and its compiler.
std::vector<KernelSpec> default_specs(const Traits& device, const Arithmetic& arithmetic);

// What tuning tries: the defaults, then variations on each.
std::vector<KernelSpec> specs_to_try(const Traits& device, const Arithmetic& arithmetic);

}  // namespace hetero::detail
