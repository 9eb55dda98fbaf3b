// The OpenCL loader, which a Windows machine has only once a driver has installed it.
#pragma once

#include <filesystem>
#include <optional>

namespace hetero::detail {

// No OpenCL function may be called unless this is true.
bool has_opencl_loader();

// Nothing if it cannot be loaded.
std::optional<std::filesystem::path> opencl_loader_path();

}  // namespace hetero::detail
