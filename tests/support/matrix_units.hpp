// Runs the matrix-unit kernels' self-tests, also as they would be built for an older card.
#pragma once

#include <gtest/gtest.h>

#include "opencl/device_set.hpp"
#include "ops/gemm/emulation_kernels.hpp"
#include "ops/gemm/gemm_program.hpp"
#include "ops/gemm/self_test.hpp"
#include "support/devices.hpp"

namespace hetero::test {

// On device 0, for the first `count` specs that such a card would try.
inline void self_test_matrix_units(int capability, const detail::Arithmetic& arithmetic, std::size_t count) {
  detail::Traits device = all_devices().at(0);
  device.nvidia_capability = capability;
  const detail::Connection connection(device, {});
  const auto specs = default_specs(device, arithmetic);
  const auto from = detail::BuiltProgram::From::source;
  ASSERT_TRUE(specs.front().uses_matrix_units());
  for (const detail::KernelSpec& spec : std::span(specs).first(std::min(count, specs.size()))) {
    if (!spec.uses_matrix_units()) break;
    SCOPED_TRACE(spec.options(device, arithmetic));
    if (arithmetic.emulated) {
      detail::EmulationKernels kernels(connection, spec, default_specs(device, {arithmetic.type}).front(),
                                       arithmetic, from);
      EXPECT_NO_THROW(quick_self_test(connection, kernels));
    } else {
      detail::GemmKernels kernels(connection, spec, arithmetic, from);
      EXPECT_NO_THROW(quick_self_test(connection, kernels));
    }
  }
}

}  // namespace hetero::test
