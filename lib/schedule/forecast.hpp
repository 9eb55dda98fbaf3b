// Predicts when a worker will finish a list of tiles. A device uploads, computes and downloads one tile
// after another, and the three overlap:
//
//     upload     | 1 | 2 |     | 4 |            tile 3 needs only panels that the device holds
//     compute        |  1  |  2  |  3  |  4  |
//     download             |1|   |2|   |3|   |4|
#pragma once

#include <cstdint>

#include "schedule/rates.hpp"

namespace hetero::detail {

struct Load {
  double work = 0;  // with what a small tile wastes
  double upload_bytes = 0;
  double download_bytes = 0;

  [[nodiscard]] double host_seconds(const Rates& rates) const {
    return (upload_bytes + download_bytes) * rates.host;
  }

  // What the load adds to a pipeline that is full.
  [[nodiscard]] double bottleneck_seconds(const Rates& rates) const {
    return std::max({work * rates.compute, upload_bytes * rates.upload, download_bytes * rates.download,
                     host_seconds(rates)});
  }

  Load& operator+=(const Load& other) {
    work += other.work;
    upload_bytes += other.upload_bytes;
    download_bytes += other.download_bytes;
    return *this;
  }
};

// When each stage is free again.
struct Clocks {
  double upload = 0;
  double compute = 0;
  double download = 0;
  double host = 0;

  void add(const Load& load, const Rates& rates, double earliest) {
    upload = std::max(upload, earliest) + load.upload_bytes * std::max(rates.upload, rates.host);
    compute = std::max(compute, upload) + load.work * rates.compute;
    host = std::max(host, earliest) + load.host_seconds(rates);
    download = std::max(download, compute) + load.download_bytes * std::max(rates.download, rates.host);
  }

  [[nodiscard]] double finish(const Rates& rates) const { return std::max(download, host) + rates.latency; }
};

// The panels that a worker holds, to a 64th of a cell.
class Holdings {
 public:
  Holdings(const Workload& workload, const Profile& profile);

  [[nodiscard]] Load load_of(const Box& tile) const;
  Load take(const Box& tile);

 private:
  [[nodiscard]] std::uint64_t slices_of(const Box& tile, Axis axis) const;
  [[nodiscard]] double missing_part(const Box& tile, Axis axis) const;

  const Workload* workload_;
  Grid grid_;
  double filling_work_;
  std::array<std::vector<std::uint64_t>, 2> held_;  // for rows and for columns, a mask for each cell
};

}  // namespace hetero::detail
