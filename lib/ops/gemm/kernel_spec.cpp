#include "ops/gemm/kernel_spec.hpp"

#include <fmt/format.h>

#include <bit>
#include <opencl_sources.hpp>

namespace hetero::detail {
namespace {

bool matrix_unit_suits(const KernelSpec& spec, const Traits& device, const Arithmetic& arithmetic) {
  const Index bytes = spec.word(arithmetic).bytes;
  // The driver reports 48 KiB, but grants a kernel's own arrays what the chip has. If not, the build fails.
  const Index local_bytes = device.nvidia_capability < 80
                                ? device.local_bytes
                                : Index{is_data_centre_chip(device) ? 160 : 96} << 10;
  return device.nvidia_capability >= arithmetic.method().least_capability && spec["DEPTH"] >= 16 &&
         spec["STAGES"] >= 2 && spec["WARP_M"] >= 16 && spec["WARP_N"] >= 16 &&
         spec["WARP_M"] <= spec["BLOCK_M"] && spec["WARP_N"] <= spec["BLOCK_N"] &&
         spec["WARP_M"] * spec["WARP_N"] * bytes <= 16 << 10 &&
         spec["DEPTH"] * std::min(spec["BLOCK_M"], spec["BLOCK_N"]) * bytes >= 16 * spec.group_size() &&
         spec["STAGES"] * spec["DEPTH"] * (spec["BLOCK_M"] + spec["BLOCK_N"]) * bytes <= local_bytes;
}

bool portable_suits(const KernelSpec& spec, const Traits& device, const Arithmetic& arithmetic) {
  const Index lanes = spec["LANES"];
  const Index bytes = spec.word(arithmetic).bytes;
  return !arithmetic.emulated && (lanes == 2 || lanes == 4) && spec.group_size() > 0 &&
         spec["BLOCK_M"] >= lanes * spec["GROUP_M"] && spec["BLOCK_N"] >= lanes * spec["GROUP_N"] &&
         spec["BLOCK_M"] * spec["BLOCK_N"] * bytes <= 512 * spec.group_size() &&
         spec["DEPTH"] * std::min(spec["BLOCK_M"], spec["BLOCK_N"]) >= lanes * spec.group_size() &&
         2 * spec["DEPTH"] * (spec["BLOCK_M"] + spec["BLOCK_N"]) * bytes <= device.local_bytes;
}

bool vector_suits(const KernelSpec& spec, const Traits& /*device*/, const Arithmetic& arithmetic) {
  return !arithmetic.emulated && spec["LANES"] >= 2 && spec["LANES"] <= 16 &&
         spec["SLIVER_M"] >= spec["LANES"] && spec["SLIVER_N"] >= 1 &&
         spec["SLIVER_M"] <= std::min<Index>(64, spec["BLOCK_M"]) &&
         spec["SLIVER_N"] <= std::min<Index>(16, spec["BLOCK_N"]) && spec["RUN"] >= spec["DEPTH"];
}

bool narrow_suits(const KernelSpec& /*spec*/, const Traits& /*device*/, const Arithmetic& arithmetic) {
  return arithmetic.emulated;
}

struct KernelKind {
  std::string_view name;
  const char* source;
  std::array<std::string_view, 7> parameters;  // the rest are empty
  Index (*group_size)(const KernelSpec&);
  bool (*suits)(const KernelSpec&, const Traits&, const Arithmetic&);

  KernelSpec operator()(std::initializer_list<int> values) const {
    KernelSpec spec{std::string(name), {}};
    for (const int value : values) spec.parameters.emplace(parameters[spec.parameters.size()], value);
    return spec;
  }
};

constexpr KernelKind matrix_unit_kernel{"matrix-unit",
                                        source::multiply_matrix_unit,
                                        {"BLOCK_M", "BLOCK_N", "DEPTH", "WARP_M", "WARP_N", "STAGES"},
                                        [](const KernelSpec& spec) {
                                          return spec["BLOCK_M"] / spec["WARP_M"] * spec["BLOCK_N"] /
                                                 spec["WARP_N"] * 32;
                                        },
                                        matrix_unit_suits};
constexpr KernelKind portable_kernel{"portable",
                                     source::multiply_portable,
                                     {"BLOCK_M", "BLOCK_N", "DEPTH", "GROUP_M", "GROUP_N", "LANES"},
                                     [](const KernelSpec& spec) { return spec["GROUP_M"] * spec["GROUP_N"]; },
                                     portable_suits};
constexpr KernelKind vector_kernel{"vector",
                                   source::multiply_vector,
                                   {"BLOCK_M", "BLOCK_N", "DEPTH", "SLIVER_M", "SLIVER_N", "LANES", "RUN"},
                                   [](const KernelSpec&) { return Index{1}; },
                                   vector_suits};
constexpr KernelKind narrow_kernel{
    "portable-narrow",
    source::multiply_narrow,
    {"BLOCK_M", "BLOCK_N", "DEPTH"},
    [](const KernelSpec& spec) { return spec["BLOCK_M"] * spec["BLOCK_N"] / 64; },
    narrow_suits};

// Null for a name from a damaged file.
const KernelKind* kind_of(const KernelSpec& spec) {
  for (const KernelKind* kind : {&matrix_unit_kernel, &portable_kernel, &vector_kernel, &narrow_kernel}) {
    if (kind->name == spec.name) return kind;
  }
  return nullptr;
}

// A driver may grant only 48 KiB of local memory, and keep a little of that for itself. So each size of
// block ends in a form with two stages, and the smallest takes 32 KiB at most.
std::vector<KernelSpec> matrix_unit_specs(const Traits& device, const Word& word) {
  const KernelSpec small = matrix_unit_kernel({64, 64, 16, 32, 32, 3});
  if (word.bytes == 8) {
    return {matrix_unit_kernel({128, 128, 16, 64, 32, 4}), matrix_unit_kernel({128, 128, 16, 64, 32, 2}),
            small, matrix_unit_kernel({64, 64, 16, 32, 32, 2})};
  }
  // Its copies are not asynchronous, so it needs many warps to hide them.
  if (device.nvidia_capability < 80) return {matrix_unit_kernel({128, 128, 16, 64, 32, 2}), small};
  return {matrix_unit_kernel({128, 256, 16, 64, 64, 4}), matrix_unit_kernel({128, 128, 16, 64, 64, 3}),
          matrix_unit_kernel({128, 128, 16, 64, 64, 2}), small};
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

bool KernelSpec::uses_matrix_units() const { return kind_of(*this) == &matrix_unit_kernel; }

bool KernelSpec::may_spill() const {
  constexpr Index sums_that_fit_anywhere = 16;
  return kind_of(*this) == &portable_kernel &&
         (*this)["BLOCK_M"] * (*this)["BLOCK_N"] > sums_that_fit_anywhere * group_size();
}

Index KernelSpec::group_size() const { return kind_of(*this)->group_size(*this); }

Index KernelSpec::sliver(Axis axis) const {
  const Index own = (*this)[axis == row_axis ? "SLIVER_M" : "SLIVER_N"];
  return own > 0 ? own : (*this)[axis == row_axis ? "BLOCK_M" : "BLOCK_N"];
}

ProgramFacts KernelSpec::facts(const Arithmetic& arithmetic) const {
  const Word& packed = word(arithmetic);
  return {name + method(arithmetic).kernel_suffix,
          (*this)["BLOCK_M"] / reals_per_element(arithmetic.type),
          (*this)["BLOCK_N"],
          packed.bytes / packed.terms,
          (*this)["DEPTH"] * packed.terms,
          method(arithmetic).name};
}

std::string KernelSpec::source_after(const std::string& packing) const {
  return source::common + std::string(uses_matrix_units() ? source::ptx : "") + packing +
         kind_of(*this)->source;
}

std::string KernelSpec::options(const Traits& device, const Arithmetic& arithmetic) const {
  const Word& packed = word(arithmetic);
  auto numbers = parameters;
  numbers.insert({{"SLIVER_M", sliver(row_axis)},
                  {"SLIVER_N", sliver(col_axis)},
                  {"FRAGMENTS", uses_matrix_units()},
                  {"CAPABILITY", device.nvidia_capability},
                  {"WORD_BYTES", packed.bytes},
                  {"WORD_TERMS", packed.terms}});
  std::string text =
      fmt::format("-DREAL={} -DPACKED={} -DSUM={} -DWORD_{}=1",
                  is_double(arithmetic.type) ? "double" : "float", packed.type, packed.sum_type, packed.name);
  for (const auto& [parameter, value] : numbers) text += fmt::format(" -D{}={}", parameter, value);
  return text;
}

bool is_data_centre_chip(const Traits& device) {
  return device.nvidia_capability == 80 || device.nvidia_capability == 90 || device.nvidia_capability == 100;
}

bool suits(const KernelSpec& spec, const Traits& device, const Arithmetic& arithmetic) {
  const KernelKind* kind = kind_of(spec);
  const auto sound = [&](std::string_view parameter) {
    const Index value = spec[parameter];
    return value > 0 && value <= 4096 && (parameter == "STAGES" || std::has_single_bit(std::size_t(value)));
  };
  if (kind == nullptr) return false;
  const std::span names(kind->parameters.begin(), std::ranges::find(kind->parameters, ""));
  if (spec.parameters.size() != names.size() || !std::ranges::all_of(names, sound)) return false;
  const bool may_be_wider = spec.uses_matrix_units() && spec.word(arithmetic).bytes == 4;
  return spec["BLOCK_M"] >= 2 && spec["BLOCK_M"] <= widest_block &&
         spec["BLOCK_N"] <= widest_block * (may_be_wider ? 2 : 1) && spec["DEPTH"] <= deepest_stage &&
         spec.group_size() <= device.largest_group && kind->suits(spec, device, arithmetic);
}

std::vector<KernelSpec> default_specs(const Traits& device, const Arithmetic& arithmetic) {
  const bool wide = is_double(arithmetic.type);
  const int lanes = wide ? 2 : 4;
  std::vector<KernelSpec> specs;
  if (device.info.kind == DeviceKind::cpu) {
    const int vector_lanes = device.vector_bytes / (wide ? 8 : 4);
    specs.push_back(vector_kernel(
        {128, 128, 4, 2 * vector_lanes, device.vector_bytes == 64 ? 8 : 4, vector_lanes, wide ? 256 : 512}));
  } else {
    specs = matrix_unit_specs(device, arithmetic.method().on_matrix_units);
    specs.push_back(wide ? portable_kernel({64, 64, 8, 8, 8, lanes})
                         : portable_kernel({128, 64, 16, 16, 8, lanes}));
    specs.push_back(narrow_kernel({64, 64, 8}));
  }
  specs.push_back(portable_kernel({32, 32, 8, 8, 8, lanes}));
  specs.push_back(portable_kernel({16, 16, 4, 4, 4, lanes}));
  specs.push_back(portable_kernel({4, 4, 4, 1, 1, lanes}));
  specs.push_back(narrow_kernel({8, 8, 8}));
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
