// Tells whether two platforms offer the same GPU, and which of them should have it. Names do not tell.
#pragma once

#include <array>
#include <optional>
#include <span>
#include <string_view>

#include "opencl/api.hpp"

namespace hetero::detail {

struct PciAddress {
  std::optional<cl_uint> domain;  // AMD's query lacks it
  cl_uint bus = 0;
  cl_uint device = 0;
  cl_uint function = 0;
};

struct Identity {
  Identity(const cl::Device& device, int platform_index, std::string_view platform_name);

  int platform;
  int rank;  // of its driver: 0 for the vendor's own, and more for slower ones that serve several vendors
  cl_uint vendor;
  std::optional<std::array<char, 16>> uuid;
  std::optional<PciAddress> address;
};

// For each, whether the same GPU is there under a better platform, or an earlier one that is as good.
std::vector<bool> find_twins(std::span<const Identity> gpus);

}  // namespace hetero::detail
