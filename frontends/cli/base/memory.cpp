#include "base/memory.hpp"

#include <fmt/core.h>

#include "base/errors.hpp"
#include "base/words.hpp"

namespace hetero::cli {

void require_memory(std::string_view what, double bytes, double available) {
  if (bytes <= available) return;
  throw InputError(fmt::format("{} would need {} of memory, but only {} is available", what,
                               format_bytes(bytes), format_bytes(available)));
}

}  // namespace hetero::cli
