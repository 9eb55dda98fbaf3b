#pragma once

#include <hetero/error.hpp>
#include <stop_token>

namespace hetero::detail {

inline void throw_if_stopped(const std::stop_token& stop) {
  if (stop.stop_requested()) throw Error(ErrorCode::stopped, "the call was stopped");
}

}  // namespace hetero::detail
