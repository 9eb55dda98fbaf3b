// All the OpenCL objects of one device. Only that device's thread touches them, and after any failure they
// are thrown away together.
#pragma once

#include <map>

#include "opencl/device.hpp"
#include "opencl/host_buffers.hpp"
#include "opencl/slots.hpp"

namespace hetero::detail {

// The kernels of one kind of work, built for one device.
class Program {
 public:
  virtual ~Program() = default;
  [[nodiscard]] virtual ProgramFacts facts() const = 0;
};

struct Connection {
  Connection(Traits device_traits, DeviceSettings device_settings)
      : traits(std::move(device_traits)), settings(std::move(device_settings)) {}
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;
  ~Connection() { drain(); }

  // Returns when nothing is in flight. False if the driver would not say so.
  bool drain() const noexcept {
    bool drained = true;
    for (const cl::CommandQueue* queue : {&upload_queue, &compute_queue, &run_queue, &download_queue}) {
      try {
        queue->finish();
      } catch (const cl::Error&) {
        drained = false;
      }
    }
    return drained;
  }

  // Without a buffer if the device must be given a copy.
  HostBuffer in_place(const Lines& lines, Index element_bytes) {
    if (!traits.reads_host_memory || lines.span_bytes() > traits.largest_buffer) return {};
    return host_buffers.over(lines, element_bytes);
  }

  const Traits traits;
  const DeviceSettings settings;
  // The host writes operands into the device's buffers, and merges results from them. Buffers over the
  // caller's memory would not do: Mali copies those, Intel does unless they begin on a page, and a device
  // that was given up could read them after the call.
  const bool maps_buffers = traits.shares_host_memory && !traits.reads_host_memory;
  const cl::Device device{traits.id, true};
  const cl::Context context{device};
  // Three queues, so that the three overlap.
  const cl::CommandQueue upload_queue{context, device, CL_QUEUE_PROFILING_ENABLE};
  const cl::CommandQueue compute_queue{context, device, CL_QUEUE_PROFILING_ENABLE};
  const cl::CommandQueue download_queue{context, device, CL_QUEUE_PROFILING_ENABLE};
  // For long runs of small launches, each of which would cost a third more on a queue that times them.
  const cl::CommandQueue run_queue{context, device};
  BufferCache buffers{context, settings.budget_on(traits), maps_buffers};
  StagingSlots upload_slots{context, upload_queue};
  StagingSlots download_slots{context, download_queue};
  HostBuffers host_buffers{context};
  std::map<std::string, std::shared_ptr<Program>> programs;
  std::size_t passes_launched = 0;  // and not yet completed, by all pipelines
};

}  // namespace hetero::detail
