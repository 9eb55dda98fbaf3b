// Buffers over the caller's own memory, for a device that reads it in place. OpenCL leaves it undefined what
// overlapping ones do, so there never are any.
#pragma once

#include "core/lines.hpp"
#include "opencl/buffers.hpp"

namespace hetero::detail {

struct HostBuffer {
  SharedBuffer buffer;  // null if there is none
  const std::byte* data = nullptr;
};

class HostBuffers {
 public:
  explicit HostBuffers(cl::Context context) : context_(std::move(context)) {}

  // One that holds all these lines, a whole number of elements from its start; none if a living one is in the
  // way.
  HostBuffer over(const Lines& lines, Index element_bytes) {
    std::erase_if(entries_, [](const Entry& entry) { return entry.buffer.expired(); });
    const auto address = Index(reinterpret_cast<std::uintptr_t>(lines.data));
    const Range span{address, address + lines.span_bytes()};
    for (const Entry& entry : entries_) {
      const Range common = span.clipped_to(entry.span);
      if (common == span && (span.begin - entry.span.begin) % element_bytes == 0)
        return {entry.buffer.lock(), lines.data - (span.begin - entry.span.begin)};
      if (common.size() > 0) return {};
    }
    const SharedBuffer buffer = std::make_shared<cl::Buffer>(context_, CL_MEM_READ_ONLY | CL_MEM_USE_HOST_PTR,
                                                             span.size(), const_cast<std::byte*>(lines.data));
    entries_.push_back({buffer, span});
    return {buffer, lines.data};
  }

 private:
  struct Entry {
    std::weak_ptr<const cl::Buffer> buffer;
    Range span;
  };

  cl::Context context_;
  std::vector<Entry> entries_;
};

}  // namespace hetero::detail
