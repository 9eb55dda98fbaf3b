// Collects the partial results of a job's reductions from any thread, and joins them in the order of the
// range, so that a fixed split gives the same bits each time.
#pragma once

#include <map>
#include <mutex>

#include "ops/job/parameter.hpp"

namespace hetero::detail {

class Reductions {
 public:
  explicit Reductions(std::span<const JobArgument> arguments)
      : arguments_(arguments), partials_(arguments.size()) {}

  // `values` are `count` consecutive results, of which the first begins at `row`.
  void add(std::size_t argument, Index row, const std::byte* values, Index count) {
    const JobArgument& reduction = arguments_[argument];
    std::vector<std::byte> sum(values, values + reduction.element_bytes);
    for (Index i = 1; i < count; ++i) reduction.combine(sum.data(), values + i * reduction.element_bytes);
    const std::lock_guard lock(mutex_);
    partials_[argument][row] = std::move(sum);
  }

  void store_results() const {
    for (std::size_t argument = 0; argument < arguments_.size(); ++argument) {
      const JobArgument& reduction = arguments_[argument];
      if (reduction.kind != ArgumentKind::reduction) continue;
      std::memcpy(reduction.result, reduction.data, reduction.element_bytes);
      for (const auto& [row, value] : partials_[argument]) reduction.combine(reduction.result, value.data());
    }
  }

 private:
  std::span<const JobArgument> arguments_;
  std::mutex mutex_;
  std::vector<std::map<Index, std::vector<std::byte>>> partials_;
};

}  // namespace hetero::detail
