// All that the library holds in one device's memory. It is kept between steps, since allocating takes longer
// than a medium product, and uploading longer still.
#pragma once

#include <functional>

#include "core/coverage.hpp"
#include "opencl/api.hpp"

namespace hetero::detail {

// The cache holds one copy. A buffer is in use while there is another.
using SharedBuffer = std::shared_ptr<const cl::Buffer>;

// Names a copy of host memory: one part of a matrix that stays unchanged while `owner` lives.
struct Contents {
  std::weak_ptr<const void> owner;
  Index part = 0;
  bool is_for_one_call = false;  // and so the next call may want a buffer of its size

  bool operator==(const Contents& other) const {
    return !owner.owner_before(other.owner) && !other.owner.owner_before(owner) && part == other.part;
  }
};

struct DeviceCopy {
  SharedBuffer buffer;
  Coverage filled;  // with a row for each byte of a line, and a column for each line
};

class BufferCache {
 public:
  // Who reads and writes a buffer. One that the host can map without a copy may be slower for kernels.
  enum class Access { host_too, kernels_only };

  BufferCache(cl::Context context, Index budget, bool host_maps)
      : context_(std::move(context)), budget_(budget), host_maps_(host_maps) {}

  // A buffer to overwrite. Steps plan within the budget, and the cache keeps to it by freeing what is not in
  // use: blank buffers first, and the longest unused first.
  SharedBuffer take(Index bytes, Access access = Access::host_too) {
    const bool mappable = host_maps_ && access == Access::host_too;
    Index total = bytes;
    for (Entry& entry : entries_) {
      if (entry.bytes == bytes && entry.mappable == mappable && entry.is_spare()) return use(entry);
      total += entry.bytes;
    }
    if (total > budget_) {
      std::ranges::sort(entries_, {},
                        [](const Entry& entry) { return std::pair(entry.holds_copy(), entry.last_use); });
      for (auto entry = entries_.begin(); total > budget_ && entry != entries_.end();) {
        total -= entry->in_use() ? 0 : entry->bytes;
        entry = entry->in_use() ? entry + 1 : entries_.erase(entry);
      }
    }
    const cl_mem_flags flags = CL_MEM_READ_WRITE | (mappable ? CL_MEM_ALLOC_HOST_PTR : 0);
    entries_.push_back({std::make_shared<cl::Buffer>(context_, flags, bytes), bytes, mappable});
    return use(entries_.back());
  }

  // Without a buffer if none holds these contents.
  DeviceCopy find(const Contents& contents) {
    const auto found = std::ranges::find(entries_, contents, &Entry::contents);
    return found != entries_.end() ? DeviceCopy{use(*found), found->filled} : DeviceCopy{};
  }

  // For a rectangle whose upload has completed. From now on it is only read. Of two steps that copy the same
  // at once, the first to get here is the one whose copy stays.
  void publish(const SharedBuffer& buffer, const Contents& contents, const Box& rectangle) {
    const auto holder = std::ranges::find(entries_, contents, &Entry::contents);
    if (holder != entries_.end() && holder->buffer != buffer) return;
    Entry& entry = *std::ranges::find(entries_, buffer, &Entry::buffer);
    entry.contents = contents;
    entry.filled.add(rectangle);
  }

  // Frees the spare buffers that the last few calls have had no use for. Those that held copies are large,
  // and go sooner.
  void begin_call() {
    ++calls_;
    std::erase_if(entries_, [&](const Entry& entry) {
      const Index calls_kept = entry.contents == Contents{} ? 32 : entry.contents.is_for_one_call ? 2 : 0;
      return entry.is_spare() && entry.last_use < calls_ - calls_kept;
    });
  }

  void trim() { std::erase_if(entries_, std::mem_fn(&Entry::is_spare)); }

 private:
  struct Entry {
    SharedBuffer buffer;
    Index bytes = 0;
    bool mappable = false;
    Index last_use = 0;  // in calls
    Contents contents{};
    Coverage filled{};

    [[nodiscard]] bool in_use() const { return buffer.use_count() > 1; }
    [[nodiscard]] bool holds_copy() const { return !contents.owner.expired(); }
    [[nodiscard]] bool is_spare() const { return !in_use() && !holds_copy(); }
  };

  SharedBuffer use(Entry& entry) const {
    entry.last_use = calls_;
    if (!entry.holds_copy()) {
      entry.contents = {};
      entry.filled = {};
    }
    return entry.buffer;
  }

  cl::Context context_;
  Index budget_;
  bool host_maps_;
  Index calls_ = 0;
  std::vector<Entry> entries_;
};

// Up to `count` buffers of one size, which one step uses over and over.
class Quota {
 public:
  Quota(BufferCache& cache, Index bytes, int count) : cache_(cache), bytes_(bytes), count_(count) {}

  [[nodiscard]] Index available() const { return count_ - std::ranges::count_if(buffers_, in_use); }

  SharedBuffer take() {
    const auto idle = std::ranges::find_if_not(buffers_, in_use);
    return idle != buffers_.end() ? *idle : buffers_.emplace_back(cache_.take(bytes_));
  }

 private:
  // The cache holds one copy, and this quota another.
  static bool in_use(const SharedBuffer& buffer) { return buffer.use_count() > 2; }

  BufferCache& cache_;
  Index bytes_;
  int count_;
  std::vector<SharedBuffer> buffers_;
};

}  // namespace hetero::detail
