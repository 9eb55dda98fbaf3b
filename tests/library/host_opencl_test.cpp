// A host that makes OpenCL calls of its own, on a driver that the library started.
#include <gmock/gmock.h>

#include <hetero/hetero.hpp>

#include "opencl/api.hpp"
#include "support/devices.hpp"

namespace hetero::test {
namespace {

// OpenCL says that it does not trap. PoCL keeps that promise with a signal handler, which must survive us.
TEST(HostOpenCl, ItsKernelMayDivideByZeroAfterWeListedTheDevices) {
  ASSERT_THAT(list_devices(), testing::Contains(testing::Field(&DeviceInfo::kind, DeviceKind::cpu)));
  const auto devices = all_devices();
  const auto cpu =
      std::ranges::find(devices, DeviceKind::cpu, [](const auto& device) { return device.info.kind; });
  const cl::Context context(cl::Device(cpu->id, true));
  const cl::Program program(context,
                            "kernel void divide(global int* x, global const int* by) { x[get_global_id(0)] "
                            "/= by[get_global_id(0)]; }");
  program.build();
  std::array values{14, 14, 14};
  std::array divisors{2, 0, 7};
  const cl::Buffer x(context, values.begin(), values.end(), false);
  const cl::Buffer by(context, divisors.begin(), divisors.end(), true);
  cl::CommandQueue queue(context);
  cl::KernelFunctor<cl::Buffer, cl::Buffer>(program, "divide")({queue, values.size()}, x, by);
  cl::copy(queue, x, values.begin(), values.end());
  EXPECT_THAT(values, testing::ElementsAre(7, testing::_, 2));
}

}  // namespace
}  // namespace hetero::test
