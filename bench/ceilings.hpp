// The rates that no host-to-host multiply from ordinary memory can pass.
#pragma once

#include <string>

#include "product.hpp"

namespace bench {

// In bytes per second.
struct Ceilings {
  double upload = 0;  // from pinned memory
  double download = 0;
  double both = 0;       // the sum of the two directions at once
  double host_copy = 0;  // into pinned memory, with streaming stores on all threads
};

Ceilings measure_ceilings(const std::string& device_name);

struct Floor {
  double seconds = 0;
  const char* limit = "";
};

// The least time that a call can take: that of its slowest unavoidable part.
Floor floor_of(const Product& product, const Ceilings& ceilings, double resident_seconds);

}  // namespace bench
