#include "platform/time.hpp"

#include <chrono>
#include <ctime>

namespace hetero::detail {

double now() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

double processor_seconds() { return double(std::clock()) / CLOCKS_PER_SEC; }

}  // namespace hetero::detail
