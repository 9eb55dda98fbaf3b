// A delay on the device's own time line, so that no thread of the host has to keep it.
#include <algorithm>

#include "faults/mock/objects.hpp"

namespace hetero::mock {
namespace {

// Each step waits for the last, and no compiler can sum them up.
constexpr const char* spin_source = R"(kernel void spin(global uint* state, ulong steps) {
  uint x = state[0] | 1;
  for (ulong step = 0; step < steps; ++step) x = x * x + (x >> 7);
  state[0] = x;
})";

class Spinner {
 public:
  Spinner() {
    const RealDriver& driver = real_driver();
    const char* text = spin_source;
    cl_program program = api_.clCreateProgramWithSource(driver.context, 1, &text, nullptr, nullptr);
    api_.clBuildProgram(program, 1, &driver.device, "", nullptr, nullptr);
    kernel_ = api_.clCreateKernel(program, "spin", nullptr);
    cl_uint seed = 1;
    const std::array state{
        api_.clCreateBuffer(driver.context, CL_MEM_COPY_HOST_PTR, sizeof seed, &seed, nullptr)};
    api_.clSetKernelArg(kernel_, 0, sizeof state, state.data());
    cl_command_queue queue =
        api_.clCreateCommandQueue(driver.context, driver.device, CL_QUEUE_PROFILING_ENABLE, nullptr);
    // The fastest counts, since an idle GPU has a slow clock.
    constexpr cl_ulong steps = 1 << 22;
    for (int round = 0; round < 8; ++round)
      steps_per_second_ = std::max(steps_per_second_, steps / time(queue, steps));
    api_.clReleaseCommandQueue(queue);
  }

  cl_int delay(cl_command_queue queue, double seconds, cl_event* event) {
    const std::lock_guard lock(mutex_);
    return spin(queue, cl_ulong(seconds * steps_per_second_), event);
  }

 private:
  cl_int spin(cl_command_queue queue, cl_ulong steps, cl_event* event) {
    const std::size_t one = 1;
    api_.clSetKernelArg(kernel_, 1, sizeof steps, &steps);
    return api_.clEnqueueNDRangeKernel(queue, kernel_, 1, nullptr, &one, &one, 0, nullptr, event);
  }

  double time(cl_command_queue queue, cl_ulong steps) {
    cl_event event = nullptr;
    spin(queue, steps, &event);
    api_.clFinish(queue);
    cl_ulong start = 0;
    cl_ulong end = 0;
    api_.clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_START, sizeof start, &start, nullptr);
    api_.clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, sizeof end, &end, nullptr);
    api_.clReleaseEvent(event);
    return 1e-9 * double(end - start);
  }

  const cl_icd_dispatch& api_ = real_api();
  std::mutex mutex_;
  cl_kernel kernel_ = nullptr;
  double steps_per_second_ = 0;
};

}  // namespace

cl_int enqueue_delay(cl_command_queue real, double seconds, cl_event* event) {
  static Spinner& spinner = *new Spinner;
  return spinner.delay(real, seconds, event);
}

}  // namespace hetero::mock
