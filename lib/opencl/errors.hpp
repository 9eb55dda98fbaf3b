#pragma once

#include <exception>
#include <string>

namespace hetero::detail {

// For people: an OpenCL error gives the call and the status by name.
std::string describe(const std::exception& error);

}  // namespace hetero::detail
