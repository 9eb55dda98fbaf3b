// The rectangles of a matrix that have been copied somewhere. Their boxes are one term deep.
#pragma once

#include "core/box.hpp"

namespace hetero::detail {

class Coverage {
 public:
  // The parts of `box` that are not covered.
  [[nodiscard]] std::vector<Box> gaps_in(const Box& box) const {
    std::vector<Box> gaps{box};
    for (const Box& covered : boxes_) {
      for (std::size_t index = gaps.size(); index-- > 0;) {
        const Box common = gaps[index].clipped_to(covered);
        if (common.empty()) continue;
        const auto rest = gaps[index].without(common);
        gaps.insert(gaps.erase(gaps.begin() + Index(index)), rest.begin(), rest.end());
      }
    }
    return gaps;
  }

  // Neighbours are joined, which keeps the list short.
  void add(Box box) {
    const auto adjoins = [&](const Box& other) {
      const auto meet = [](Range x, Range y) { return x.end == y.begin || y.end == x.begin; };
      return (other.rows == box.rows && meet(other.cols, box.cols)) ||
             (other.cols == box.cols && meet(other.rows, box.rows));
    };
    for (auto other = boxes_.end(); (other = std::ranges::find_if(boxes_, adjoins)) != boxes_.end();) {
      for (const Axis axis : {row_axis, col_axis}) {
        box[axis] = {std::min(box[axis].begin, (*other)[axis].begin),
                     std::max(box[axis].end, (*other)[axis].end)};
      }
      boxes_.erase(other);
    }
    boxes_.push_back(box);
  }

 private:
  std::vector<Box> boxes_;
};

}  // namespace hetero::detail
