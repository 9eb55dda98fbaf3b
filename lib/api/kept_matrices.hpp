// The matrices that Context::keep has been given, for as long as their handles live.
#pragma once

#include <atomic>
#include <mutex>

#include "api/validate.hpp"
#include "core/refuse.hpp"
#include "ops/gemm/gemm_work.hpp"

namespace hetero::detail {

class KeptMatrices {
 public:
  KeptHandle add(const Lines& matrix) {
    auto handle = std::make_shared<const Lines>(matrix);
    const std::lock_guard lock(mutex_);
    matrices_.push_back(handle);
    any_ = true;
    return handle;
  }

  // Throws if writing this would change a kept matrix under the devices' copy of it.
  void check_not_kept(const Lines& result) {
    for (const auto& matrix : living()) {
      if (result.bytes > 0 && overlap(*matrix, result))
        refuse("the result overlaps a kept matrix: release its handle first");
    }
  }

  // The handles that cover A and B, where there are any. Checks C as above.
  std::array<KeptHandle, 2> find(const Problem& problem) {
    std::array<KeptHandle, 2> handles;
    if (!any_ || problem.m == 0 || problem.n == 0) return handles;
    const Box whole = problem.whole();
    check_not_kept(Operand{problem.c, 1, problem.ldc}.lines(whole.rows, whole.cols, problem.type));
    for (const auto& matrix : living()) {
      if (contains(*matrix, problem.a.lines(whole.rows, whole.depth, problem.type))) handles[0] = matrix;
      if (contains(*matrix, problem.b.lines(whole.cols, whole.depth, problem.type))) handles[1] = matrix;
    }
    return handles;
  }

 private:
  std::vector<std::shared_ptr<const Lines>> living() {
    std::vector<std::shared_ptr<const Lines>> matrices;
    const std::lock_guard lock(mutex_);
    for (const auto& entry : matrices_) {
      if (auto matrix = entry.lock(); matrix && matrix->count > 0) matrices.push_back(std::move(matrix));
    }
    matrices_.assign(matrices.begin(), matrices.end());
    any_ = !matrices.empty();
    return matrices;
  }

  static bool contains(const Lines& matrix, const Lines& block) {
    const auto offset =
        Index(reinterpret_cast<std::uintptr_t>(block.data) - reinterpret_cast<std::uintptr_t>(matrix.data));
    if (offset < 0 || offset + block.span_bytes() > matrix.span_bytes()) return false;
    if (matrix.pitch == matrix.bytes) return true;
    return (block.count == 1 || block.pitch == matrix.pitch) &&
           offset % matrix.pitch + block.bytes <= matrix.bytes;
  }

  std::atomic<bool> any_{false};
  std::mutex mutex_;
  std::vector<std::weak_ptr<const Lines>> matrices_;
};

}  // namespace hetero::detail
