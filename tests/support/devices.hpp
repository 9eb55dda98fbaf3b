// The devices as the library sees them, found on the tests' clock.
#pragma once

#include "executor/settings.hpp"
#include "opencl/device_set.hpp"

namespace hetero::test {

inline std::vector<detail::Traits> all_devices() {
  return detail::await_devices(detail::Settings().for_devices());
}

}  // namespace hetero::test
