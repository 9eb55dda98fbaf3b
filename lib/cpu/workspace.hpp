// Scratch memory, kept between calls: fresh pages cost more than a medium product does.
#pragma once

#include <list>
#include <mutex>

#include "core/aligned.hpp"
#include "platform/memory.hpp"
#include "platform/process.hpp"

namespace hetero::detail {

class Workspaces {
  struct Block {
    AlignedBytes memory;
    std::byte* data;
    std::size_t bytes;
  };

  static Block new_block(std::size_t bytes) {
    const bool large = bytes >= huge_page_bytes / 2;
    if (large) bytes = (bytes / huge_page_bytes + 1) * huge_page_bytes;
    Block block{allocate_aligned(large ? bytes + huge_page_bytes : bytes), nullptr, bytes};
    block.data = block.memory.get();
    if (!large) return block;
    block.data += (0 - reinterpret_cast<std::uintptr_t>(block.data)) % huge_page_bytes;
    prefer_huge_pages(block.data, bytes);
    return block;
  }

 public:
  class Lease {
   public:
    Lease(Workspaces& owner, std::size_t bytes) : owner_(owner) {
      {
        const std::lock_guard lock(owner.mutex_);
        auto found = owner.idle_.begin();
        while (found != owner.idle_.end() && found->bytes < bytes) ++found;
        if (found != owner.idle_.end()) {
          block_.splice(block_.end(), owner.idle_, found);
          return;
        }
        // The new block replaces one that proved too small, so there are never more than were in use at once.
        if (!owner.idle_.empty()) owner.idle_.pop_back();
      }
      block_.push_back(new_block(bytes));
    }
    Lease(const Lease&) = delete;
    Lease& operator=(const Lease&) = delete;
    ~Lease() {
      if (generation_ != fork_generation()) return;  // the lock's holder may be gone
      const std::lock_guard lock(owner_.mutex_);
      owner_.idle_.splice(owner_.idle_.begin(), block_);
    }

    [[nodiscard]] std::byte* data() const { return block_.front().data; }

   private:
    Workspaces& owner_;
    const int generation_ = fork_generation();
    std::list<Block> block_;  // a list node, so that giving it back cannot fail
  };

  void trim() {
    const std::lock_guard lock(mutex_);
    idle_.clear();
  }

 private:
  std::mutex mutex_;
  std::list<Block> idle_;
};

}  // namespace hetero::detail
