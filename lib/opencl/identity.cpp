#include "opencl/identity.hpp"

#include <algorithm>
#include <numeric>
#include <tuple>

#include "opencl/queries.hpp"

namespace hetero::detail {
namespace {

// Queries of cl_khr_device_uuid, cl_khr_pci_bus_info, and AMD's and NVIDIA's extensions.
constexpr cl_device_info khronos_uuid = 0x106A;
constexpr cl_device_info khronos_address = 0x410F;
constexpr cl_device_info amd_topology = 0x4037;
constexpr cl_device_info nvidia_bus = 0x4008;
constexpr cl_device_info nvidia_slot = 0x4009;
constexpr cl_device_info nvidia_domain = 0x400A;

std::optional<PciAddress> address_of(const cl::Device& device) {
  if (has_extension(device, "cl_khr_pci_bus_info")) {
    const auto words =
        try_query<std::array<cl_uint, 4>>(device, khronos_address).value_or(std::array<cl_uint, 4>{});
    if (words != decltype(words){}) return PciAddress{words[0], words[1], words[2], words[3]};
  }
  if (has_extension(device, "cl_amd_device_attribute_query")) {
    struct Topology {
      cl_uint type;
      std::array<cl_uchar, 17> unused;
      cl_uchar bus, device, function;
    };
    constexpr cl_uint pci_express = 1;
    if (const auto found = try_query<Topology>(device, amd_topology); found && found->type == pci_express)
      return PciAddress{std::nullopt, found->bus, found->device, found->function};
  }
  if (has_extension(device, "cl_nv_device_attribute_query")) {
    const auto bus = try_query<cl_uint>(device, nvidia_bus);
    const auto slot = try_query<cl_uint>(device, nvidia_slot);
    if (bus && slot)
      return PciAddress{try_query<cl_uint>(device, nvidia_domain), *bus, *slot >> 3, *slot & 7};
  }
  return std::nullopt;
}

int rank_of(std::string_view platform) {
  if (platform == "rusticl") return 1;
  const std::array<std::string_view, 4> others{"Clover", "OpenCLOn12", "clvk", "Portable Computing Language"};
  return std::ranges::count(others, platform) > 0 ? 2 : 0;
}

bool is_twin_of(const Identity& gpu, const Identity& better) {
  // Within one platform, devices that share an address are partitions of a card, and all count.
  if (gpu.platform == better.platform) return false;
  // Two drivers may each make up a UUID for the same card, so only equal ones prove anything.
  if (gpu.uuid && gpu.uuid == better.uuid) return true;
  // Leaving a second card idle costs less than two drivers that fight over one.
  if (!gpu.address || !better.address) return gpu.rank > better.rank && gpu.vendor == better.vendor;
  const PciAddress& one = *gpu.address;
  const PciAddress& other = *better.address;
  return (one.domain && other.domain ? one.domain == other.domain : gpu.vendor == better.vendor) &&
         std::tie(one.bus, one.device, one.function) == std::tie(other.bus, other.device, other.function);
}

}  // namespace

Identity::Identity(const cl::Device& device, int platform_index, std::string_view platform_name)
    : platform(platform_index),
      rank(rank_of(platform_name)),
      vendor(device.getInfo<CL_DEVICE_VENDOR_ID>()),
      address(address_of(device)) {
  if (has_extension(device, "cl_khr_device_uuid"))
    uuid = try_query<std::array<char, 16>>(device, khronos_uuid);
  if (uuid == std::array<char, 16>{}) uuid.reset();
}

std::vector<bool> find_twins(std::span<const Identity> gpus) {
  std::vector<std::size_t> order(gpus.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](std::size_t index) { return gpus[index].rank; });
  std::vector<bool> is_twin(gpus.size());
  for (auto next = order.begin(); next != order.end(); ++next) {
    is_twin[*next] = std::any_of(order.begin(), next, [&](std::size_t better) {
      return !is_twin[better] && is_twin_of(gpus[*next], gpus[better]);
    });
  }
  return is_twin;
}

}  // namespace hetero::detail
