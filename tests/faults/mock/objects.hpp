// The mock's OpenCL objects, and what its files share.
#pragma once

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl_icd.h>

#include <array>
#include <atomic>
#include <cstring>
#include <deque>
#include <functional>
#include <mutex>
#include <optional>
#include <set>

#include "faults/mock/mock.hpp"

namespace hetero::mock {

const cl_icd_dispatch* dispatch_table();
void add_device_functions(cl_icd_dispatch& table);
void add_program_functions(cl_icd_dispatch& table);
void add_command_functions(cl_icd_dispatch& table);

// The loader expects each object to begin with its dispatch table.
struct Dispatched {
  const cl_icd_dispatch* dispatch = dispatch_table();
};

template <class Handle>
struct Counted : Dispatched {
  cl_device_id device = nullptr;
  Handle real = nullptr;
  std::atomic<int> references{1};
};

}  // namespace hetero::mock

struct _cl_platform_id : hetero::mock::Dispatched {
  const char* name = "";
};

struct _cl_device_id : hetero::mock::Dispatched {
  hetero::mock::DeviceSpec spec;
  bool offered = true;
  std::atomic<long> live_objects{0};
  std::atomic<std::uint64_t> bytes{0};
};

struct _cl_context : hetero::mock::Counted<cl_context> {};
struct _cl_command_queue : hetero::mock::Counted<cl_command_queue> {};

struct _cl_kernel : hetero::mock::Counted<cl_kernel> {
  std::map<cl_uint, cl_mem> buffers;  // among its arguments
  bool is_slow = false;
  double doubles_per_group = 0;  // flops for each unit of depth, if it is the native multiply of doubles
  cl_uint depth = 0;
};

struct _cl_mem : hetero::mock::Counted<cl_mem> {
  struct Region {
    const void* data;
    std::size_t begin;
    std::size_t end;
    bool writable;
  };

  cl_mem_flags flags = 0;
  std::vector<Region> mapped;
  std::uint64_t device_bytes = 0;
  std::string_view host;  // the memory that it was made over
};

struct _cl_program : hetero::mock::Counted<cl_program> {
  std::string source;
  std::string log;
  bool is_slow = false;
  double doubles_per_group = 0;  // as its kernel `multiply` has them
};

struct _cl_event : hetero::mock::Counted<cl_event> {
  cl_event began = nullptr;  // the real event of its first part, if it has two
  bool bad = false;
  bool is_slow = false;
  std::function<void()> on_completion;
};

namespace hetero::mock {

// Loaded at first use. One context serves all of the mock's, which makes starting a device cheap.
struct RealDriver {
  const cl_icd_dispatch* api = nullptr;
  cl_device_id device = nullptr;
  cl_context context = nullptr;
};

const RealDriver& real_driver();
inline const cl_icd_dispatch& real_api() { return *real_driver().api; }

struct State {
  std::mutex mutex;
  std::deque<_cl_device_id> devices;  // never removed, since a device's id stays valid
  std::set<const void*> buffers;
  std::vector<cl_event> in_flight;  // the real driver's events, as are the gates
  std::vector<cl_event> gates;
  Tally tally;
  std::atomic<bool> keeps_books{true};
};

// Never destroyed: threads may be inside the driver when the process exits.
State& state();

// Counts a call, and finds the fault that strikes it: an error, a hang, or one of `effects`. A hang is
// served here.
std::optional<Fault> enter(const char* function, cl_device_id device, const std::set<Effect>& effects = {});

// Keeps the real driver's queue busy for about so long.
cl_int enqueue_delay(cl_command_queue real, double seconds, cl_event* event);

inline constexpr cl_int injected_error = CL_OUT_OF_RESOURCES;

// Counts a request beyond the device's limits, and returns `status`.
cl_int refuse(cl_int status);

// Answers a query for `size` bytes of information.
struct Query {
  std::size_t room;
  void* value;
  std::size_t* size_out;

  cl_int bytes(const void* data, std::size_t size) const {
    if (value != nullptr && room < size) return CL_INVALID_VALUE;
    if (value != nullptr) std::memcpy(value, data, size);
    if (size_out != nullptr) *size_out = size;
    return CL_SUCCESS;
  }
  cl_int text(const std::string& text) const { return bytes(text.c_str(), text.size() + 1); }

  template <class Value>
  cl_int number(const Value& number) const {
    const std::array<Value, 1> one{number};
    return bytes(one.data(), sizeof one);
  }
};

inline std::nullptr_t fail_with(cl_int status, cl_int* status_out) {
  if (status_out != nullptr) *status_out = status;
  return nullptr;
}

template <class Object>
Object* create(cl_device_id device, Object* real, cl_int* status_out) {
  auto* object = new Object;
  object->device = device;
  object->real = real;
  ++device->live_objects;
  if (status_out != nullptr) *status_out = CL_SUCCESS;
  return object;
}

template <class Object>
cl_int retain(const char* function, Object* object) {
  if (enter(function, object->device)) return injected_error;
  ++object->references;
  return CL_SUCCESS;
}

// A release that reports an error still releases, or no caller could avoid a leak.
template <class Object, class Finish>
cl_int release(const char* function, Object* object, Finish finish) {
  const bool struck = enter(function, object->device).has_value();
  if (--object->references == 0) {
    finish();
    cl_device_id device = object->device;
    delete object;
    --device->live_objects;
  }
  return struck ? injected_error : CL_SUCCESS;
}

}  // namespace hetero::mock
