// A step as scheduling sees it: an amount of work, and the bytes that a device must move for each part.
#pragma once

#include "core/triangle.hpp"

namespace hetero::detail {

// The input that a tile's rows need is a row panel, and its columns' a column panel. This says which of
// them a device keeps for later tiles.
enum class Reuse { all_panels, one_row_panel, none };

// How one worker takes the work. The defaults are the CPU's, which takes any box and moves nothing.
struct Grid {
  static constexpr Index endless = Index{1} << 60;

  Extent cell{endless, endless, endless};  // a tile never crosses a multiple of this
  Reuse reuse = Reuse::none;
  double row_bytes = 0;     // to upload for each row and term of depth
  double col_bytes = 0;     // and for each column
  double result_bytes = 0;  // to download for each row and column

  bool operator==(const Grid&) const = default;
};

struct Workload {
  Box whole;
  Extent grain{};          // an adaptive split cuts at multiples of this
  bool cut_depth = false;  // cut the depth and nothing else; otherwise, never the depth
  double work_per_point = 1;
  Triangle triangle{};  // there is no work outside it

  bool operator==(const Workload&) const = default;

  [[nodiscard]] double work(const Box& box) const {
    return work_per_point * triangle.area_in(box) * double(box.depth.size());
  }

  // Of a tile of full depth with these sides, or as much of it as the whole has room for.
  [[nodiscard]] double work_of(Index rows, Index cols) const {
    return work_per_point * double(std::min(rows, whole.rows.size())) *
           double(std::min(cols, whole.cols.size())) * double(whole.depth.size());
  }

  // Each cut down to where it has work, less those that have none.
  [[nodiscard]] std::vector<Box> trimmed(std::vector<Box> boxes) const {
    for (Box& box : boxes) box = triangle.trimmed(box);
    std::erase_if(boxes, [](const Box& box) { return box.empty(); });
    return boxes;
  }
};

// What a tile took, as measured. The host's seconds are those of staging and merging, added over threads.
struct Cost {
  double compute_seconds = 0;
  double upload_bytes = 0;
  double upload_seconds = 0;
  double download_bytes = 0;
  double download_seconds = 0;
  double host_seconds = 0;

  Cost& operator+=(const Cost& other) {
    compute_seconds += other.compute_seconds;
    upload_bytes += other.upload_bytes;
    upload_seconds += other.upload_seconds;
    download_bytes += other.download_bytes;
    download_seconds += other.download_seconds;
    host_seconds += other.host_seconds;
    return *this;
  }
};

}  // namespace hetero::detail
