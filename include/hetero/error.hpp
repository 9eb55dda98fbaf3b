// What the library throws. Constructors and allocators may also throw std::bad_alloc.
#pragma once

#if __cplusplus < 202002L && !(defined(_MSVC_LANG) && _MSVC_LANG >= 202002L)
#error "libhetero needs C++20: compile with -std=c++20, or use the C interface in <hetero/hetero.h>"
#endif

#include <hetero/export.h>

#include <stdexcept>
#include <string>

namespace hetero {

// The values are those of the C interface's hetero_status.
enum class ErrorCode {
  invalid_argument = 1,
  invalid_option = 2,
  device_not_found = 3,
  out_of_memory = 4,
  stopped = 5,
  build_failed = 6,
  internal = 7,
};

class HETERO_API Error : public std::runtime_error {
 public:
  Error(ErrorCode code, const std::string& message) : std::runtime_error(message), code_(code) {}
  [[nodiscard]] ErrorCode code() const noexcept { return code_; }

 private:
  ErrorCode code_;
};

}  // namespace hetero
