// The kernels that tuning chose, in tuning.json.
#pragma once

#include <filesystem>

#include "ops/gemm/kernel_spec.hpp"

namespace hetero::detail {

// Nothing unless one is stored and suits the device.
std::optional<KernelSpec> load_tuning(const std::filesystem::path& cache, const Traits& device,
                                      const Arithmetic& arithmetic);

// False if it could not be written.
bool save_tuning(const std::filesystem::path& cache, const Traits& device, const Arithmetic& arithmetic,
                 const KernelSpec& spec);

}  // namespace hetero::detail
