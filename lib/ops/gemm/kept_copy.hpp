// A kept matrix on one device. It lies there as in the caller's memory, less the gaps, so one copy serves any
// of its blocks, as A or as B. It is cut into parts that each fit a buffer.
#pragma once

#include "opencl/pass.hpp"
#include "opencl/pinned.hpp"

namespace hetero::detail {

// Stands for one kept matrix. Devices drop their copies once it has expired.
using KeptHandle = std::shared_ptr<const Lines>;

class KeptCopy {
 public:
  struct Place {
    SharedBuffer buffer;
    Index offset = 0;  // in bytes, like the pitch
    Index pitch = 0;
  };

  KeptCopy(const KeptHandle& handle, const Device& device)
      : owner_(handle),
        matrix_(*handle),
        pinned_(pinned_for(device, matrix_)),
        lines_per_part_(device.traits().largest_buffer / matrix_.bytes) {}

  [[nodiscard]] bool copies_the_same_as(const KeptCopy& other) const {
    return Contents{owner_} == Contents{other.owner_};
  }

  // Where `block` lies once the pass has made its uploads, to which this may add; nothing if it spans parts.
  std::optional<Place> find(const Lines& block, BufferCache& cache, Pass& pass) {
    const Index offset = block.data - matrix_.data;
    const Index part = offset / matrix_.pitch / lines_per_part_;
    if ((offset + block.span_bytes() - 1) / matrix_.pitch / lines_per_part_ != part) return std::nullopt;
    const Index first_line = part * lines_per_part_;
    SharedBuffer& buffer = parts_[part];
    if (!buffer) buffer = cache.find({owner_, part});
    if (!buffer) {
      const Lines lines{matrix_.data + first_line * matrix_.pitch, matrix_.bytes,
                        std::min(lines_per_part_, matrix_.count - first_line), matrix_.pitch};
      buffer = cache.take(lines.total_bytes());
      pass.uploads.push_back(Upload::into(buffer, {lines}, pinned_ != nullptr));
      pass.uploads.back().contents = {owner_, part};
    }
    return Place{buffer, (offset / matrix_.pitch - first_line) * matrix_.bytes + offset % matrix_.pitch,
                 matrix_.pitch == matrix_.bytes ? block.pitch : matrix_.bytes};
  }

 private:
  std::weak_ptr<const void> owner_;
  Lines matrix_;
  std::shared_ptr<const void> pinned_;
  Index lines_per_part_;
  std::map<Index, SharedBuffer> parts_;
};

}  // namespace hetero::detail
