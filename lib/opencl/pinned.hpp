// The memory that PinnedAllocator hands out. It belongs to the process, so it may outlive its context.
#pragma once

#include "core/lines.hpp"
#include "opencl/device.hpp"

namespace hetero::detail {

// Plain memory if `device` is null or cannot pin.
void* allocate_pinned(Device* device, std::size_t bytes);
void free_pinned(void* memory) noexcept;

// Null unless the lines lie in memory that `device` pinned. While the result lives, so does that memory,
// which keeps a late transfer safe.
std::shared_ptr<const void> pinned_for(const Device& device, const Lines& lines);

}  // namespace hetero::detail
