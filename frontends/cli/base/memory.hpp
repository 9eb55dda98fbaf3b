// Whether matrices fit. Asking first gives an error, where overcommitted memory would get the process killed.
#pragma once

#include <filesystem>
#include <string_view>

namespace hetero::cli {

// In bytes, within the limits of the process and of each cgroup above it. Sizes are doubles here, so that no
// shape overflows. `root` is that of the file system.
double available_memory(const std::filesystem::path& root = "/");

// Throws InputError, naming `what` and both sizes, if `bytes` is more than `available`.
void require_memory(std::string_view what, double bytes, double available = available_memory());

}  // namespace hetero::cli
