// An OpenCL driver that makes a data centre GPU from NVIDIA pose as a gaming card with slow doubles.
// docs/internals/testing.md says how to use it, and what it flatters.
#include "faults/mock/mock.hpp"

namespace {

[[maybe_unused]] const bool is_offered = [] {
  hetero::mock::stand_in({.name = "Simulated gaming card",
                          .claims_gpu = true,
                          .memory = std::uint64_t{8} << 30,
                          .largest_buffer = std::uint64_t{2} << 30,
                          .nvidia_capability = 89,
                          .granted_local_bytes = 47 << 10,
                          .double_flops = 0.8e12},
                         "libnvidia-opencl.so.1");
  return true;
}();

}  // namespace
