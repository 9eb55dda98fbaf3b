// What the system shows of GPUs without a driver being started.
#pragma once

#include <optional>

namespace hetero::detail {

// No fewer than this process can use; nothing if the system does not say.
std::optional<int> gpus_in_sight();

}  // namespace hetero::detail
