// The matrices that Context::keep has been given, for as long as their handles live.
#pragma once

#include <atomic>
#include <mutex>

#include "api/validate.hpp"
#include "core/kept.hpp"
#include "core/refuse.hpp"

namespace hetero::detail {

class KeptMatrices {
 public:
  // The matrix is kept while the result lives. Calls hold only the handle inside, so none can prolong that.
  std::shared_ptr<const void> add(const Lines& matrix) {
    auto token = std::make_shared<const KeptHandle>(std::make_shared<KeptMatrix>(KeptMatrix{matrix}));
    const std::lock_guard lock(mutex_);
    tokens_.push_back(token);
    any_ = true;
    return token;
  }

  // Throws if writing this would change a kept matrix under the devices' copy of it.
  void check_not_kept(const Stack& result) {
    if (!any_) return;
    for (const auto& matrix : living()) {
      if (overlap(Stack{*matrix}, result))
        refuse("the result overlaps a kept matrix: release its handle first");
    }
  }

  // The handle that covers a block, if there is one.
  KeptHandle find(const Lines& block) { return any_ ? handle_of(block, living()) : nullptr; }

  // Those of A and B. Checks C as above.
  std::array<KeptHandle, 2> find(const Problem& problem) {
    if (!any_ || problem.m == 0 || problem.n == 0) return {};
    check_not_kept({problem.c_lines()});
    return {find(problem.lines(row_axis)), find(problem.lines(col_axis))};
  }

 private:
  std::vector<KeptHandle> living() {
    std::vector<KeptHandle> matrices;
    const std::lock_guard lock(mutex_);
    std::erase_if(tokens_, [](const auto& token) { return token.expired(); });
    for (const auto& entry : tokens_) {
      if (const auto token = entry.lock(); token && (*token)->count > 0) matrices.push_back(*token);
    }
    any_ = !matrices.empty();
    return matrices;
  }

  std::atomic<bool> any_{false};
  std::mutex mutex_;
  std::vector<std::weak_ptr<const KeptHandle>> tokens_;
};

}  // namespace hetero::detail
