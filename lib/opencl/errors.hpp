#pragma once

#include <stdexcept>
#include <string>

namespace hetero::detail {

// A kernel has failed its self-test.
struct WrongResult : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// For people: an OpenCL error gives the call and the status by name.
std::string describe(const std::exception& error);

}  // namespace hetero::detail
