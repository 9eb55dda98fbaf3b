// Questions to a device that the C++ bindings do not know.
#pragma once

#include <optional>

#include "opencl/api.hpp"

namespace hetero::detail {

inline bool has_extension(const cl::Device& device, std::string_view name) {
  return device.getInfo<CL_DEVICE_EXTENSIONS>().find(name) != std::string::npos;
}

template <class Value>
Value query(const cl::Device& device, cl_device_info what) {
  Value value{};
  device.getInfo(what, &value);
  return value;
}

// For what only some releases of a driver answer.
template <class Value>
std::optional<Value> try_query(const cl::Device& device, cl_device_info what) {
  Value value{};
  if (clGetDeviceInfo(device(), what, sizeof value, &value, nullptr) != CL_SUCCESS) return std::nullopt;
  return value;
}

}  // namespace hetero::detail
