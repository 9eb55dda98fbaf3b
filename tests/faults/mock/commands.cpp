// The mock's queues, buffers, commands and events.
#include <algorithm>
#include <span>

#include "faults/mock/objects.hpp"

namespace hetero::mock {
namespace {

cl_command_queue create_queue(cl_context context, cl_device_id device, cl_command_queue_properties properties,
                              cl_int* status) {
  if (enter("clCreateCommandQueue", device)) return fail_with(injected_error, status);
  cl_command_queue real =
      real_api().clCreateCommandQueue(context->real, real_driver().device, properties, status);
  return real != nullptr ? create(device, real, status) : nullptr;
}

cl_mem create_buffer(cl_context context, cl_mem_flags flags, size_t bytes, void* host, cl_int* status) {
  cl_device_id device = context->device;
  if (enter("clCreateBuffer", device)) return fail_with(injected_error, status);
  const DeviceSpec& spec = device->spec;
  const cl_mem_flags not_its_own =
      CL_MEM_USE_HOST_PTR | (spec.shares_host_memory ? 0 : CL_MEM_ALLOC_HOST_PTR);
  const std::uint64_t device_bytes = (flags & not_its_own) != 0 ? 0 : bytes;
  if (spec.largest_buffer != 0 && bytes > spec.largest_buffer)
    return fail_with(refuse(CL_INVALID_BUFFER_SIZE), status);
  if (spec.memory != 0 && device->bytes + device_bytes > spec.memory)
    return fail_with(refuse(CL_MEM_OBJECT_ALLOCATION_FAILURE), status);
  cl_mem real = real_api().clCreateBuffer(context->real, flags, bytes, host, status);
  if (real == nullptr) return nullptr;
  cl_mem buffer = create(device, real, status);
  buffer->flags = flags;
  buffer->device_bytes = device_bytes;
  const std::lock_guard lock(state().mutex);
  if ((flags & CL_MEM_USE_HOST_PTR) != 0) buffer->host = {static_cast<const char*>(host), bytes};
  for (const void* each : state().buffers) {
    const auto& other = *static_cast<const _cl_mem*>(each);
    if (other.device == device && other.host.data() < buffer->host.data() + buffer->host.size() &&
        buffer->host.data() < other.host.data() + other.host.size()) {
      ++state().tally.refusals;
    }
  }
  state().buffers.insert(buffer);
  state().tally.peak_device_bytes = std::max(state().tally.peak_device_bytes, device->bytes += device_bytes);
  return buffer;
}

cl_int release_buffer(cl_mem buffer) {
  return release("clReleaseMemObject", buffer, [&] {
    real_api().clReleaseMemObject(buffer->real);
    buffer->device->bytes -= buffer->device_bytes;
    const std::lock_guard lock(state().mutex);
    state().buffers.erase(buffer);
  });
}

// One command on its way to the real driver.
class Command {
 public:
  Command(const char* function, cl_command_queue queue, cl_bool blocking, cl_event* event,
          std::set<Effect> effects)
      : queue_(queue), blocking_(blocking != CL_FALSE), event_(event) {
    effects.insert(Effect::stalled_event);
    if (event != nullptr) effects.insert(Effect::bad_event);
    fault_ = enter(function, queue->device, effects);
    can_be_lost_ = effects.contains(Effect::lost_command);
  }

  // Only kernels and downloads are given wait lists.
  void wait_for(cl_uint count, const cl_event* events) {
    for (const cl_event event : std::span(events, count)) waits_.push_back(event->real);
  }

  // Calls enqueue(wait count, wait list, event), unless the fault forbids it.
  template <class Enqueue>
  cl_int run(Enqueue enqueue) {
    if (suffers(Effect::error)) return injected_error;
    cl_event gate = suffers(Effect::stalled_event) ? newest_gate() : nullptr;
    if (gate != nullptr) waits_.push_back(gate);
    const cl_event* list = waits_.empty() ? nullptr : waits_.data();
    if (event_ == nullptr && !state().keeps_books) return enqueue(cl_uint(waits_.size()), list, nullptr);
    cl_event real = nullptr;
    const cl_int status =
        can_be_lost_ && (suffers(Effect::lost_command) || suffers(Effect::bad_event))
            ? real_api().clEnqueueMarkerWithWaitList(queue_->real, waits_.size(), list, &real)
            : enqueue(cl_uint(waits_.size()), list, &real);
    if (gate != nullptr) real_api().clReleaseEvent(gate);
    if (status != CL_SUCCESS) return status;
    if (event_ != nullptr) {
      real_api().clRetainEvent(real);
      *event_ = create(queue_->device, real, nullptr);
      (*event_)->bad = suffers(Effect::bad_event);
    }
    if (!state().keeps_books) return real_api().clReleaseEvent(real);
    commands_in_flight();  // forgets those that have finished
    const std::lock_guard lock(state().mutex);
    state().in_flight.push_back(real);
    return CL_SUCCESS;
  }

  // After run(), for a command that brings `bytes` to the host.
  void spoil(void* data, size_t bytes) const {
    if (!suffers(Effect::wrong_number) && !suffers(Effect::bad_event)) return;
    const std::string text = suffers(Effect::bad_event) ? std::string(bytes, '\x4b') : fault_->text;
    const auto overwrite = [=] { text.copy(static_cast<char*>(data), bytes); };
    if (blocking_) return overwrite();
    (*event_)->on_completion = overwrite;
  }

 private:
  [[nodiscard]] bool suffers(Effect effect) const { return fault_ && fault_->effect == effect; }

  // Null if heal() has come in between.
  static cl_event newest_gate() {
    const std::lock_guard lock(state().mutex);
    if (state().gates.empty()) return nullptr;
    real_api().clRetainEvent(state().gates.back());
    return state().gates.back();
  }

  cl_command_queue queue_;
  bool blocking_;
  cl_event* event_;
  bool can_be_lost_ = false;
  std::optional<Fault> fault_;
  std::vector<cl_event> waits_;
};

void count_upload(size_t bytes) {
  const std::lock_guard lock(state().mutex);
  state().tally.uploaded_bytes += bytes;
}

cl_int write_buffer(cl_command_queue queue, cl_mem buffer, cl_bool blocking, size_t offset, size_t bytes,
                    const void* data, cl_uint /*waits*/, const cl_event* /*wait_list*/, cl_event* event) {
  return Command("clEnqueueWriteBuffer", queue, blocking, event, {Effect::lost_command})
      .run([&](auto... rest) {
        count_upload(bytes);
        return real_api().clEnqueueWriteBuffer(queue->real, buffer->real, blocking, offset, bytes, data,
                                               rest...);
      });
}

cl_int write_rect(cl_command_queue queue, cl_mem buffer, cl_bool blocking, const size_t* to,
                  const size_t* from, const size_t* region, size_t to_row, size_t to_slice, size_t from_row,
                  size_t from_slice, const void* data, cl_uint /*waits*/, const cl_event* /*wait_list*/,
                  cl_event* event) {
  Command command("clEnqueueWriteBufferRect", queue, blocking, event, {Effect::lost_command});
  return command.run([&](auto... rest) {
    count_upload(region[0] * region[1] * region[2]);
    return real_api().clEnqueueWriteBufferRect(queue->real, buffer->real, blocking, to, from, region, to_row,
                                               to_slice, from_row, from_slice, data, rest...);
  });
}

cl_int read_buffer(cl_command_queue queue, cl_mem buffer, cl_bool blocking, size_t offset, size_t bytes,
                   void* data, cl_uint waits, const cl_event* wait_list, cl_event* event) {
  Command command("clEnqueueReadBuffer", queue, blocking, event,
                  {Effect::lost_command, Effect::wrong_number});
  command.wait_for(waits, wait_list);
  const cl_int status = command.run([&](auto... rest) {
    return real_api().clEnqueueReadBuffer(queue->real, buffer->real, blocking, offset, bytes, data, rest...);
  });
  if (status == CL_SUCCESS) command.spoil(data, bytes);
  return status;
}

// Only regions that are mapped for reading may overlap. And Mali would copy a buffer that it has not been
// told the host will map.
void note_mapping(cl_mem buffer, const _cl_mem::Region& region) {
  const std::lock_guard lock(state().mutex);
  for (const _cl_mem::Region& other : buffer->mapped) {
    if ((region.writable || other.writable) && region.begin < other.end && other.begin < region.end)
      ++state().tally.refusals;
  }
  if (buffer->device->spec.shares_host_memory && (buffer->flags & CL_MEM_ALLOC_HOST_PTR) == 0)
    ++state().tally.refusals;
  buffer->mapped.push_back(region);
}

void* map_buffer(cl_command_queue queue, cl_mem buffer, cl_bool blocking, cl_map_flags flags, size_t offset,
                 size_t bytes, cl_uint /*waits*/, const cl_event* /*wait_list*/, cl_event* event,
                 cl_int* status) {
  Command command("clEnqueueMapBuffer", queue, blocking, event,
                  flags == CL_MAP_READ ? std::set{Effect::wrong_number} : std::set<Effect>{});
  void* data = nullptr;
  *status = command.run([&](auto... rest) {
    data = real_api().clEnqueueMapBuffer(queue->real, buffer->real, blocking, flags, offset, bytes, rest...,
                                         status);
    return *status;
  });
  if (*status != CL_SUCCESS) return nullptr;
  note_mapping(buffer, {data, offset, offset + bytes, flags != CL_MAP_READ});
  command.spoil(data, bytes);
  if (flags == CL_MAP_WRITE_INVALIDATE_REGION && event != nullptr) {
    // Neither what the region held survives, nor what was written too soon.
    (*event)->on_completion = [=] { std::memset(data, 0xff, bytes); };
    const std::lock_guard lock(state().mutex);
    state().tally.bytes_mapped_to_fill += bytes;
  }
  return data;
}

// As with a release, one that reports an error has still been done.
cl_int unmap_buffer(cl_command_queue queue, cl_mem buffer, void* data, cl_uint /*waits*/,
                    const cl_event* /*wait_list*/, cl_event* event) {
  {
    const std::lock_guard lock(state().mutex);
    const auto region = std::ranges::find(buffer->mapped, data, &_cl_mem::Region::data);
    if (region != buffer->mapped.end()) buffer->mapped.erase(region);
  }
  const auto unmap = [&](auto... rest) {
    return real_api().clEnqueueUnmapMemObject(queue->real, buffer->real, data, rest...);
  };
  const char* function = "clEnqueueUnmapMemObject";
  const bool struck = event != nullptr
                          ? Command(function, queue, CL_FALSE, event, {}).run(unmap) != CL_SUCCESS
                          : enter(function, queue->device).has_value();
  if (event != nullptr && !struck) return CL_SUCCESS;
  const cl_int status = unmap(0, nullptr, nullptr);
  return struck ? injected_error : status;
}

void refuse_mapped_arguments(cl_kernel kernel) {
  const std::lock_guard lock(state().mutex);
  for (const auto& [index, buffer] : kernel->buffers) {
    if (state().buffers.contains(buffer) && !buffer->mapped.empty()) ++state().tally.refusals;
  }
}

void count_slowed(double flops) {
  const std::lock_guard lock(state().mutex);
  state().tally.slowed_flops += flops;
}

cl_int launch(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions, const size_t* offset,
              const size_t* global, const size_t* local, cl_uint waits, const cl_event* wait_list,
              cl_event* event) {
  size_t group = 1;
  for (cl_uint i = 0; local != nullptr && i < dimensions; ++i) group *= local[i];
  const size_t largest = queue->device->spec.largest_group;
  if (largest != 0 && group > largest) return refuse(CL_INVALID_WORK_GROUP_SIZE);
  refuse_mapped_arguments(kernel);
  Command command("clEnqueueNDRangeKernel", queue, CL_FALSE, event, {Effect::lost_command});
  command.wait_for(waits, wait_list);
  const double rate = queue->device->spec.double_flops;
  const bool is_held_back = rate > 0 && kernel->doubles_per_group > 0;
  cl_event began = nullptr;
  const cl_int status = command.run([&](cl_uint count, const cl_event* list, cl_event* real) {
    const cl_int launched = real_api().clEnqueueNDRangeKernel(queue->real, kernel->real, dimensions, offset,
                                                              global, local, count, list,
                                                              !is_held_back      ? real
                                                              : event != nullptr ? &began
                                                                                 : nullptr);
    if (!is_held_back || launched != CL_SUCCESS) return launched;
    const double flops =
        kernel->doubles_per_group * kernel->depth * double(global[0] * global[1]) / double(group);
    count_slowed(flops);
    return enqueue_delay(queue->real, flops / rate, real);
  });
  if (status == CL_SUCCESS && event != nullptr)
    std::tie((*event)->is_slow, (*event)->began) = std::tie(kernel->is_slow, began);
  return status;
}

cl_int get_event_info(cl_event event, cl_event_info what, size_t room, void* value, size_t* size) {
  if (what != CL_EVENT_COMMAND_EXECUTION_STATUS) return CL_INVALID_VALUE;
  cl_int status = CL_QUEUED;
  real_api().clGetEventInfo(event->real, what, sizeof status, &status, nullptr);
  if (status == CL_COMPLETE) {
    if (enter("clGetEventInfo", event->device)) return injected_error;
    if (event->on_completion) event->on_completion();
    event->on_completion = nullptr;
    if (event->bad) status = injected_error;
  }
  return Query{room, value, size}.number(status);
}

cl_int get_profiling_info(cl_event event, cl_profiling_info what, size_t room, void* value, size_t* size) {
  if (enter("clGetEventProfilingInfo", event->device)) return injected_error;
  cl_event real = event->began != nullptr && what != CL_PROFILING_COMMAND_END ? event->began : event->real;
  const cl_int status = real_api().clGetEventProfilingInfo(real, what, room, value, size);
  if (event->is_slow && what == CL_PROFILING_COMMAND_END) *static_cast<cl_ulong*>(value) += 3'600'000'000'000;
  return status;
}

cl_int wait_for_events(cl_uint count, const cl_event* events) {
  if (enter("clWaitForEvents", events[0]->device)) return injected_error;
  for (cl_uint i = 0; i < count; ++i) {
    if (real_api().clWaitForEvents(1, &events[i]->real) != CL_SUCCESS || events[i]->bad)
      return CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST;
  }
  return CL_SUCCESS;
}

}  // namespace

void add_command_functions(cl_icd_dispatch& table) {
  table.clCreateCommandQueue = create_queue;
  table.clRetainCommandQueue = [](cl_command_queue queue) { return retain("clRetainCommandQueue", queue); };
  table.clReleaseCommandQueue = [](cl_command_queue queue) {
    return release("clReleaseCommandQueue", queue, [&] { real_api().clReleaseCommandQueue(queue->real); });
  };
  table.clFlush = [](cl_command_queue queue) {
    return enter("clFlush", queue->device) ? injected_error : real_api().clFlush(queue->real);
  };
  table.clFinish = [](cl_command_queue queue) {
    return enter("clFinish", queue->device) ? injected_error : real_api().clFinish(queue->real);
  };
  table.clCreateBuffer = create_buffer;
  table.clRetainMemObject = [](cl_mem buffer) { return retain("clRetainMemObject", buffer); };
  table.clReleaseMemObject = release_buffer;
  table.clEnqueueWriteBuffer = write_buffer;
  table.clEnqueueWriteBufferRect = write_rect;
  table.clEnqueueReadBuffer = read_buffer;
  table.clEnqueueMapBuffer = map_buffer;
  table.clEnqueueUnmapMemObject = unmap_buffer;
  table.clEnqueueNDRangeKernel = launch;
  table.clGetEventInfo = get_event_info;
  table.clWaitForEvents = wait_for_events;
  table.clGetEventProfilingInfo = get_profiling_info;
  table.clRetainEvent = [](cl_event event) { return retain("clRetainEvent", event); };
  table.clReleaseEvent = [](cl_event event) {
    return release("clReleaseEvent", event, [&] {
      for (cl_event real : {event->real, event->began}) {
        if (real != nullptr) real_api().clReleaseEvent(real);
      }
    });
  };
}

}  // namespace hetero::mock
