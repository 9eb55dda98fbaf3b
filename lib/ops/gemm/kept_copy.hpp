// A kept matrix on one device. It lies there as in the caller's memory, less the gaps, so one copy serves any
// of its blocks, as A or as B. It is cut into parts that each fit a buffer.
#pragma once

#include <bit>

#include "core/kept.hpp"
#include "opencl/pass.hpp"
#include "opencl/pinned.hpp"

namespace hetero::detail {

class KeptCopy {
 public:
  KeptCopy(const KeptHandle& handle, const Device& device)
      : owner_(handle),
        matrix_(*handle),
        pinned_(pinned_for(device, matrix_)),
        lines_per_part_(device.traits().largest_buffer / matrix_.bytes),
        padding_(bytes_on(device, matrix_) - matrix_.total_bytes()) {}

  // A routine keeps blocks of many sizes in turn. With room to spare, they are rounded up to share buffers.
  static Index bytes_on(const Device& device, const KeptMatrix& matrix) {
    const auto rounded = Index(std::bit_ceil(std::uint64_t(matrix.total_bytes())));
    const bool has_room = rounded <= std::min(device.budget() / 8, device.traits().largest_buffer);
    return matrix.block_by_block && has_room ? rounded : matrix.total_bytes();
  }

  [[nodiscard]] bool copies_the_same_as(const KeptCopy& other) const {
    return Contents{owner_} == Contents{other.owner_};
  }

  // Where `host` lies once the pass has made its uploads, to which this may add. Nothing if it spans parts,
  // or if its elements do not fit the grid of the matrix, which may have been kept with smaller ones.
  std::optional<DeviceBlock> find(const Block& host, BufferCache& cache, Pass& pass) {
    const Lines block = host.lines();
    const Index offset = block.data - matrix_.data;
    const Index part = offset / matrix_.pitch / lines_per_part_;
    if ((offset + block.span_bytes() - 1) / matrix_.pitch / lines_per_part_ != part) return std::nullopt;
    const Index first_line = part * lines_per_part_;
    const Index lines = std::min(lines_per_part_, matrix_.count - first_line);
    const Index byte = offset % matrix_.pitch;
    const Index line = offset / matrix_.pitch - first_line;
    const Index first_byte = line * matrix_.bytes + byte;
    const Index pitch = matrix_.pitch == matrix_.bytes ? block.pitch : matrix_.bytes;
    if (first_byte % element_bytes(host.type) != 0 || pitch % element_bytes(host.type) != 0)
      return std::nullopt;

    DeviceCopy& copy = parts_[part];
    if (!copy.buffer) copy = cache.find({owner_, part});
    if (!copy.buffer) copy.buffer = cache.take(lines * matrix_.bytes + padding_);
    const Box needed = matrix_.block_by_block
                           ? Box{{byte, byte + block.bytes}, {line, line + block.count}, {0, 1}}
                           : Box{{0, matrix_.bytes}, {0, lines}, {0, 1}};
    for (const Box& gap : copy.filled.gaps_in(needed)) {
      pass.uploads.push_back(upload_of(part, gap));
      copy.filled.add(gap);
    }
    return DeviceBlock::copy_of(host, copy.buffer, first_byte, pitch);
  }

 private:
  [[nodiscard]] Upload upload_of(Index part, const Box& rectangle) const {
    const auto& [bytes, lines, depth] = rectangle;
    const Lines source{matrix_.data + (part * lines_per_part_ + lines.begin) * matrix_.pitch + bytes.begin,
                       bytes.size(), lines.size(), matrix_.pitch};
    Upload upload = Upload::into(parts_.at(part).buffer, {source}, pinned_ != nullptr);
    upload.offset = lines.begin * matrix_.bytes + bytes.begin;
    if (bytes.size() < matrix_.bytes) upload.target_pitch = matrix_.bytes;
    upload.kept = {{owner_, part, matrix_.block_by_block}, rectangle};
    return upload;
  }

  std::weak_ptr<const void> owner_;
  KeptMatrix matrix_;
  std::shared_ptr<const void> pinned_;
  Index lines_per_part_;
  Index padding_;
  std::map<Index, DeviceCopy> parts_;
};

}  // namespace hetero::detail
