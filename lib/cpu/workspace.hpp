// Scratch memory, kept between calls: fresh pages cost more than a medium product does.
#pragma once

#include <list>
#include <mutex>

#include "core/aligned.hpp"

namespace hetero::detail {

class Workspaces {
  struct Block {
    AlignedBytes memory;
    std::size_t bytes;
  };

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
      block_.push_back({allocate_aligned(bytes), bytes});
    }
    Lease(const Lease&) = delete;
    Lease& operator=(const Lease&) = delete;
    ~Lease() {
      const std::lock_guard lock(owner_.mutex_);
      owner_.idle_.splice(owner_.idle_.begin(), block_);
    }

    [[nodiscard]] std::byte* data() const { return block_.front().memory.get(); }

   private:
    Workspaces& owner_;
    std::list<Block> block_;  // a list node, so that giving it back cannot fail
  };

 private:
  std::mutex mutex_;
  std::list<Block> idle_;
};

}  // namespace hetero::detail
