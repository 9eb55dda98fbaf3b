#pragma once

#include "executor/settings.hpp"

namespace hetero::detail {

// These throw Error for a value that makes no sense.
Settings resolve(const Options& options);
void validate(const Split& split);

}  // namespace hetero::detail
