#include "platform/gpus.hpp"

namespace hetero::detail {

std::optional<int> gpus_in_sight() { return std::nullopt; }

}  // namespace hetero::detail
