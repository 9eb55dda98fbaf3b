#pragma once

#include <fmt/format.h>

#include <hetero/error.hpp>

namespace hetero::detail {

// Turns down a caller's argument.
template <class... Arguments>
[[noreturn, gnu::cold]] void refuse(fmt::format_string<Arguments...> text, Arguments&&... arguments) {
  throw Error(ErrorCode::invalid_argument, fmt::format(text, std::forward<Arguments>(arguments)...));
}

}  // namespace hetero::detail
