// Input that stays on a device for more than one tile, and for Context::keep more than one call.
#pragma once

#include <map>
#include <span>

#include "opencl/buffers.hpp"

namespace hetero::detail {

// One cell of an operand, for one stretch of depth. It is filled block by block, as tiles need them.
struct Panel {
  SharedBuffer buffer;
  Index cell = -1;
  Range depth;
  std::vector<bool> filled;
};

using Panels = std::map<std::pair<Index, Index>, Panel>;

class KeptPanels {
 public:
  struct Request {
    std::weak_ptr<const void> handle;  // the panels go when this expires
    std::string layout;                // all that their contents depend on
    Index bytes = 0;                   // when they are all there
  };

  // Drops the panels whose handle is gone; and those that this call does not use, if they take more than
  // the `spare_bytes` that it leaves.
  void begin_call(std::span<const Request> used, Index spare_bytes) {
    std::erase_if(entries_, [](const Entry& entry) { return entry.request.handle.expired(); });
    const auto unused = [&](const Entry& entry) {
      return std::ranges::none_of(used, [&](const Request& request) { return entry.serves(request); });
    };
    for (const Entry& entry : entries_) spare_bytes -= unused(entry) ? entry.request.bytes : 0;
    if (spare_bytes < 0) std::erase_if(entries_, unused);
  }

  std::shared_ptr<Panels> find(const Request& request) {
    const auto found =
        std::ranges::find_if(entries_, [&](const Entry& entry) { return entry.serves(request); });
    if (found != entries_.end()) return found->panels;
    entries_.push_back({request, std::make_shared<Panels>()});
    return entries_.back().panels;
  }

  // After a call that ended early, panels may be marked as filled that never were.
  void clear() { entries_.clear(); }

 private:
  struct Entry {
    Request request;
    std::shared_ptr<Panels> panels;

    [[nodiscard]] bool serves(const Request& other) const {
      return !request.handle.owner_before(other.handle) && !other.handle.owner_before(request.handle) &&
             request.layout == other.layout;
    }
  };

  std::vector<Entry> entries_;
};

}  // namespace hetero::detail
