// The memory of the asynchronous calls whose end the program has not yet seen. They have no order, so no
// other call may read what one of them writes, or write what it uses.
#pragma once

#include <atomic>
#include <mutex>

#include "api/validate.hpp"
#include "core/refuse.hpp"

namespace hetero::detail {

class InFlight {
 public:
  struct Claim {
    Claim(const std::array<Stack, 2>& read, const Stack& written) : operands(read), result(written) {}
    explicit Claim(const Batch& batch)
        : operands{batch.operands(row_axis), batch.operands(col_axis)}, result(batch.results()) {
      if (batch.first.alpha == 0.0 || batch.flops() == 0) operands = {};
    }

    std::array<Stack, 2> operands;
    Stack result;
    std::atomic<bool> released{false};
  };

  // Throws Error if the call conflicts with one in flight. While there is none, it takes no lock.
  void check(const Claim& claim) {
    if (!any_) return;
    const std::lock_guard lock(mutex_);
    check_against_others(claim);
  }
  void check(const Batch& batch) {
    if (any_) check(Claim(batch));
  }

  // The same, and then the call is in flight until its claim is released.
  std::shared_ptr<Claim> add(const Batch& batch) {
    auto claim = std::make_shared<Claim>(batch);
    const std::lock_guard lock(mutex_);
    check_against_others(*claim);
    claims_.push_back(claim);
    any_ = true;
    return claim;
  }

 private:
  void check_against_others(const Claim& claim) {
    std::erase_if(claims_, [](const auto& other) { return other.use_count() == 1 || other->released; });
    any_ = !claims_.empty();
    const auto reads = [](const Claim& reader, const Stack& memory) {
      return overlap(reader.operands[0], memory) || overlap(reader.operands[1], memory);
    };
    for (const auto& other : claims_) {
      if (overlap(claim.result, other->result) || reads(*other, claim.result))
        refuse("the result overlaps a matrix of an operation in flight: wait for that first");
      if (reads(claim, other->result))
        refuse("A or B overlaps the result of an operation in flight: wait for that first");
    }
  }

  std::atomic<bool> any_{false};
  std::mutex mutex_;
  std::vector<std::shared_ptr<Claim>> claims_;
};

}  // namespace hetero::detail
