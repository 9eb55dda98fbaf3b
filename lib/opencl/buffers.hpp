// All that the library holds in one device's memory. It is kept between steps, since allocating takes longer
// than a medium product, and uploading longer still.
#pragma once

#include <functional>

#include "core/box.hpp"
#include "opencl/api.hpp"

namespace hetero::detail {

// The cache holds one copy. A buffer is in use while there is another.
using SharedBuffer = std::shared_ptr<const cl::Buffer>;

// Names a copy of host memory: one part of a matrix that stays unchanged while `owner` lives.
struct Contents {
  std::weak_ptr<const void> owner;
  Index part = 0;

  bool operator==(const Contents& other) const {
    return !owner.owner_before(other.owner) && !other.owner.owner_before(owner) && part == other.part;
  }
};

class BufferCache {
 public:
  BufferCache(cl::Context context, Index budget) : context_(std::move(context)), budget_(budget) {}

  // A buffer to overwrite. Steps plan within the budget, and the cache keeps to it by freeing what is not in
  // use: blank buffers first, and the longest unused first.
  SharedBuffer take(Index bytes) {
    Index total = bytes;
    for (Entry& entry : entries_) {
      if (entry.bytes == bytes && entry.is_spare()) return use(entry);
      total += entry.bytes;
    }
    if (total > budget_) {
      std::ranges::sort(entries_, {},
                        [](const Entry& entry) { return std::pair(entry.holds_copy(), entry.last_step); });
      for (auto entry = entries_.begin(); total > budget_ && entry != entries_.end();) {
        total -= entry->in_use() ? 0 : entry->bytes;
        entry = entry->in_use() ? entry + 1 : entries_.erase(entry);
      }
    }
    entries_.push_back({std::make_shared<cl::Buffer>(context_, CL_MEM_READ_WRITE, bytes), bytes});
    return use(entries_.back());
  }

  // Null if no buffer holds these contents.
  SharedBuffer find(const Contents& contents) {
    const auto found = std::ranges::find(entries_, contents, &Entry::contents);
    return found != entries_.end() ? use(*found) : nullptr;
  }

  // For a buffer whose upload has completed. From now on it is only read.
  void publish(const SharedBuffer& buffer, const Contents& contents) {
    if (!find(contents)) std::ranges::find(entries_, buffer, &Entry::buffer)->contents = contents;
  }

  // Frees the spare buffers that the last few steps have had no use for, and copies of what is gone.
  void begin_step() {
    constexpr Index steps_kept = 32;
    ++steps_;
    std::erase_if(entries_, [&](const Entry& entry) {
      return entry.is_spare() && (entry.last_step < steps_ - steps_kept || entry.contents != Contents{});
    });
  }

  void trim() { std::erase_if(entries_, std::mem_fn(&Entry::is_spare)); }

 private:
  struct Entry {
    SharedBuffer buffer;
    Index bytes = 0;
    Index last_step = 0;
    Contents contents{};

    [[nodiscard]] bool in_use() const { return buffer.use_count() > 1; }
    [[nodiscard]] bool holds_copy() const { return !contents.owner.expired(); }
    [[nodiscard]] bool is_spare() const { return !in_use() && !holds_copy(); }
  };

  SharedBuffer use(Entry& entry) const {
    entry.last_step = steps_;
    if (!entry.holds_copy()) entry.contents = {};
    return entry.buffer;
  }

  cl::Context context_;
  Index budget_;
  Index steps_ = 0;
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
