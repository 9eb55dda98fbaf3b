// Whether matrices fit. Asking first gives an error, where overcommitted memory would get the process killed.
#pragma once

#include <string_view>

namespace hetero::cli {

// In bytes, within the cgroup's and the process's limits. Sizes are doubles here, so that no shape overflows.
double available_memory();

// Throws InputError, naming `what` and both sizes, if `bytes` is more than `available`.
void require_memory(std::string_view what, double bytes, double available = available_memory());

}  // namespace hetero::cli
