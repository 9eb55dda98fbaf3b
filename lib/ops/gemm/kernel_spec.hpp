// Which multiply kernels a device can run, as data. The parameters are explained in kernels/opencl.
#pragma once

#include <map>

#include "opencl/device.hpp"
#include "ops/gemm/method.hpp"

namespace hetero::detail {

// Blocks are powers of two. Only for 4-byte words on matrix units may one have twice as many columns as this.
inline constexpr Index widest_block = 128;
inline constexpr Index deepest_stage = 32;  // in words
// No launch is deeper.
inline constexpr Index deepest_panel = 16384;

struct KernelSpec {
  std::string name;
  std::map<std::string, int, std::less<>> parameters;

  // 0 if it has no such parameter.
  [[nodiscard]] Index operator[](std::string_view parameter) const {
    const auto found = parameters.find(parameter);
    return found == parameters.end() ? 0 : found->second;
  }
  bool operator==(const KernelSpec&) const = default;

  // The rest is for a spec that suits().
  [[nodiscard]] bool uses_matrix_units() const;
  // Its sums are more than a small GPU, such as Mali, has registers for.
  [[nodiscard]] bool may_spill() const;
  [[nodiscard]] Index group_size() const;
  [[nodiscard]] Index sliver(Axis axis) const;
  [[nodiscard]] const Method& method(const Arithmetic& arithmetic) const {
    return arithmetic.method(uses_matrix_units());
  }
  [[nodiscard]] const Word& word(const Arithmetic& arithmetic) const {
    return uses_matrix_units() ? method(arithmetic).on_matrix_units : method(arithmetic).elsewhere;
  }
  [[nodiscard]] ProgramFacts facts(const Arithmetic& arithmetic) const;

  // A program of the kernels that fill its panels, and then its own; and the options that its own needs.
  [[nodiscard]] std::string source_after(const std::string& packing) const;
  [[nodiscard]] std::string options(const Traits& device, const Arithmetic& arithmetic) const;
};

// NVIDIA's A100, H100, B200 and their kin, which have the most local memory and the fastest matrix units.
bool is_data_centre_chip(const Traits& device);

// Whether the parameters are consistent, and within what the device reports.
bool suits(const KernelSpec& spec, const Traits& device, const Arithmetic& arithmetic);

// The best first; each later one asks less of the device and its compiler.
std::vector<KernelSpec> default_specs(const Traits& device, const Arithmetic& arithmetic);

// What tuning tries: the defaults, then variations on each.
std::vector<KernelSpec> specs_to_try(const Traits& device, const Arithmetic& arithmetic);

}  // namespace hetero::detail
