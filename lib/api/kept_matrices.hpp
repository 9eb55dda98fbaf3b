// The matrices that Context::keep has been given, for as long as their handles live.
#pragma once

#include <atomic>
#include <hetero/hetero.hpp>
#include <mutex>

#include "api/validate.hpp"

namespace hetero::detail {

class KeptMatrices {
 public:
  Kept add(const Lines& matrix) {
    auto handle = std::make_shared<const Lines>(matrix);
    const std::lock_guard lock(mutex_);
    matrices_.push_back(handle);
    any_ = true;
    return handle;
  }

  // The handles that cover A and B. Throws if C would change a kept matrix under the devices' copy of it.
  std::array<Kept, 2> find(const Problem& problem) {
    std::array<Kept, 2> handles;
    if (!any_ || problem.m == 0 || problem.n == 0) return handles;
    const Box whole = problem.whole();
    const Lines c = Operand{problem.c, 1, problem.ldc}.lines(whole.rows, whole.cols, problem.type);
    const std::lock_guard lock(mutex_);
    std::erase_if(matrices_, [](const auto& matrix) { return matrix.expired(); });
    any_ = !matrices_.empty();
    for (const auto& entry : matrices_) {
      const auto matrix = entry.lock();
      if (!matrix || matrix->count == 0) continue;
      if (overlap(*matrix, c))
        throw Error(ErrorCode::invalid_argument, "C overlaps a kept matrix: release its handle first");
      if (contains(*matrix, problem.a.lines(whole.rows, whole.depth, problem.type))) handles[0] = matrix;
      if (contains(*matrix, problem.b.lines(whole.cols, whole.depth, problem.type))) handles[1] = matrix;
    }
    return handles;
  }

 private:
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
