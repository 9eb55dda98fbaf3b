// Whether matrices fit. Asking first gives an error, where overcommitted memory would get the process killed.
#pragma once

#include <string_view>

#include "platform/memory.hpp"

namespace hetero::cli {

// Throws InputError, naming `what` and both sizes, if `bytes` is more than `available`.
void require_memory(std::string_view what, double bytes, double available = detail::available_memory());

}  // namespace hetero::cli
