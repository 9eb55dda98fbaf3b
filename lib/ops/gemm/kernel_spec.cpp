#include "ops/gemm/kernel_spec.hpp"

#include <bit>

namespace hetero::detail {
namespace {

KernelSpec matrix_unit_spec(int block_m, int block_n, int depth, int warp_m, int warp_n, int stages) {
  return {std::string(matrix_unit_kernel),
          {{"BLOCK_M", block_m},
           {"BLOCK_N", block_n},
           {"DEPTH", depth},
           {"WARP_M", warp_m},
           {"WARP_N", warp_n},
           {"STAGES", stages}}};
}

KernelSpec portable_spec(int block_m, int block_n, int depth, int group_m, int group_n, int lanes) {
  return {std::string(portable_kernel),
          {{"BLOCK_M", block_m},
           {"BLOCK_N", block_n},
           {"DEPTH", depth},
           {"GROUP_M", group_m},
           {"GROUP_N", group_n},
           {"LANES", lanes}}};
}

KernelSpec vector_spec(int lanes, int vectors, int sliver_n, int run) {
  return {std::string(vector_kernel),
          {{"BLOCK_M", 128},
           {"BLOCK_N", 128},
           {"DEPTH", 4},
           {"SLIVER_M", lanes * vectors},
           {"SLIVER_N", sliver_n},
           {"LANES", lanes},
           {"RUN", run}}};
}

bool matrix_unit_suits(const KernelSpec& spec, const Traits& device, const Arithmetic& arithmetic) {
  const Index bytes = spec.packed_bytes(arithmetic);
  // The driver reports 48 KiB, but grants a kernel's own arrays what the chip has. If not, the build fails.
  const Index local_bytes =
      Index{device.nvidia_capability % 10 == 0 && device.nvidia_capability <= 100 ? 160 : 96} << 10;
  return device.nvidia_capability >= 80 && spec["DEPTH"] >= 16 && spec["STAGES"] >= 2 &&
         spec["WARP_M"] >= 16 && spec["WARP_N"] >= 16 && spec["WARP_M"] <= spec["BLOCK_M"] &&
         spec["WARP_N"] <= spec["BLOCK_N"] && spec["WARP_M"] * spec["WARP_N"] * bytes <= 16 << 10 &&
         spec["DEPTH"] * std::min(spec["BLOCK_M"], spec["BLOCK_N"]) * bytes >= 16 * spec.group_size() &&
         spec["STAGES"] * spec["DEPTH"] * (spec["BLOCK_M"] + spec["BLOCK_N"]) * bytes <= local_bytes;
}

bool portable_suits(const KernelSpec& spec, const Traits& device, const Arithmetic& arithmetic) {
  const Index lanes = spec["LANES"];
  const Index bytes = real_bytes(arithmetic.type);
  return (lanes == 2 || lanes == 4) && spec.group_size() > 0 && spec["BLOCK_M"] >= lanes * spec["GROUP_M"] &&
         spec["BLOCK_N"] >= lanes * spec["GROUP_N"] &&
         spec["BLOCK_M"] * spec["BLOCK_N"] * bytes <= 512 * spec.group_size() &&
         spec["DEPTH"] * std::min(spec["BLOCK_M"], spec["BLOCK_N"]) >= lanes * spec.group_size() &&
         2 * spec["DEPTH"] * (spec["BLOCK_M"] + spec["BLOCK_N"]) * bytes <= device.local_bytes;
}

bool vector_suits(const KernelSpec& spec) {
  return spec["LANES"] >= 2 && spec["LANES"] <= 16 && spec["SLIVER_M"] >= spec["LANES"] &&
         spec["SLIVER_N"] >= 1 && spec["SLIVER_M"] <= std::min<Index>(64, spec["BLOCK_M"]) &&
         spec["SLIVER_N"] <= std::min<Index>(16, spec["BLOCK_N"]) && spec["RUN"] >= spec["DEPTH"];
}

// The specs that differ from `spec` by doubling or halving one parameter, or a block and its group together.
std::vector<KernelSpec> neighbours_of(const KernelSpec& spec) {
  std::vector<KernelSpec> neighbours;
  for (const auto& [name, value] : spec.parameters) {
    for (const int changed :
         name == "STAGES" ? std::array{value + 1, value - 1} : std::array{value * 2, value / 2}) {
      neighbours.push_back(spec);
      neighbours.back().parameters[name] = changed;
      if (!name.starts_with("GROUP_")) continue;
      neighbours.push_back(neighbours.back());
      int& block = neighbours.back().parameters["BLOCK_" + name.substr(6)];
      block = block * changed / value;
    }
  }
  return neighbours;
}

}  // namespace

Index KernelSpec::group_size() const {
  const KernelSpec& spec = *this;
  if (name == matrix_unit_kernel)
    return spec["BLOCK_M"] / spec["WARP_M"] * spec["BLOCK_N"] / spec["WARP_N"] * 32;
  return name == portable_kernel ? spec["GROUP_M"] * spec["GROUP_N"] : 1;
}

Index KernelSpec::packed_bytes(const Arithmetic& arithmetic) const {
  return name == matrix_unit_kernel && !arithmetic.wants_tf32() ? 8 : real_bytes(arithmetic.type);
}

bool suits(const KernelSpec& spec, const Traits& device, const Arithmetic& arithmetic) {
  const KernelSpec model = spec.name == matrix_unit_kernel ? matrix_unit_spec(0, 0, 0, 0, 0, 0)
                           : spec.name == portable_kernel  ? portable_spec(0, 0, 0, 0, 0, 0)
                                                           : vector_spec(0, 0, 0, 0);
  const auto sound = [&](const auto& parameter) {
    const Index value = spec[parameter.first];
    return value > 0 && value <= 4096 &&
           (parameter.first == "STAGES" || std::has_single_bit(std::size_t(value)));
  };
  if (spec.name != model.name || spec.parameters.size() != model.parameters.size() ||
      !std::ranges::all_of(model.parameters, sound) ||
      std::max(spec["BLOCK_M"], spec["BLOCK_N"]) > widest_block || spec["BLOCK_M"] < 2 ||
      spec["DEPTH"] > deepest_stage || spec.group_size() > device.largest_group) {
    return false;
  }
  if (spec.name == matrix_unit_kernel) return matrix_unit_suits(spec, device, arithmetic);
  return spec.name == portable_kernel ? portable_suits(spec, device, arithmetic) : vector_suits(spec);
}

std::vector<KernelSpec> default_specs(const Traits& device, const Arithmetic& arithmetic) {
  const bool wide = is_double(arithmetic.type);
  const int lanes = wide ? 2 : 4;
  std::vector<KernelSpec> specs;
  if (device.info.kind == DeviceKind::cpu) {
    const int vector_lanes = device.vector_bytes / int(real_bytes(arithmetic.type));
    specs.push_back(vector_spec(vector_lanes, 2, device.vector_bytes == 64 ? 8 : 4, wide ? 256 : 512));
  } else {
    specs.push_back(arithmetic.wants_tf32() ? matrix_unit_spec(128, 128, 16, 64, 64, 3)
                                            : matrix_unit_spec(128, 128, 16, 64, 32, 4));
    specs.push_back(matrix_unit_spec(64, 64, 16, 32, 32, 3));  // within 48 KiB
    specs.push_back(wide ? portable_spec(64, 64, 8, 8, 8, lanes) : portable_spec(128, 64, 16, 16, 8, lanes));
  }
  specs.push_back(portable_spec(32, 32, 8, 8, 8, lanes));
  specs.push_back(portable_spec(16, 16, 4, 4, 4, lanes));
  specs.push_back(portable_spec(4, 4, 4, 1, 1, lanes));
  std::erase_if(specs, [&](const KernelSpec& spec) { return !suits(spec, device, arithmetic); });
  return specs;
}

std::vector<KernelSpec> specs_to_try(const Traits& device, const Arithmetic& arithmetic) {
  std::vector<KernelSpec> specs;
  for (const KernelSpec& spec : default_specs(device, arithmetic)) {
    if (std::ranges::find(specs, spec.name, &KernelSpec::name) == specs.end()) specs.push_back(spec);
  }
  // Breadth first, so that a short run tries the small changes.
  constexpr std::size_t plenty = 200;
  for (std::size_t next = 0; next < specs.size() && specs.size() < plenty; ++next) {
    if (specs[next].name != specs.front().name) continue;
    for (const KernelSpec& spec : neighbours_of(specs[next])) {
      if (suits(spec, device, arithmetic) && std::ranges::find(specs, spec) == specs.end())
        specs.push_back(spec);
    }
  }
  return specs;
}

}  // namespace hetero::detail
