#include "ops/job/job_check.hpp"

#include <cmath>
#include <cstring>

namespace hetero::detail {
namespace {

// The two sides order their sums differently, and have different mathematical libraries.
constexpr double tolerance = 1e-3;

template <class Real>
double number_at(const std::byte* bytes) {
  Real value{};
  std::memcpy(&value, bytes, sizeof value);
  return value;
}

// `scale` is the size of the values about them, of which a result near zero may be a difference.
template <class Real>
bool is_close(const std::byte* first, const std::byte* second, double scale) {
  const double x = number_at<Real>(first);
  const double y = number_at<Real>(second);
  return x == y || (std::isnan(x) && std::isnan(y)) ||
         (std::isfinite(y) && std::abs(x - y) <= tolerance * std::max(scale, std::abs(y)));
}

template <class Real>
bool all_close(const std::byte* first, const std::byte* second, Index bytes) {
  double mean = 0;
  for (Index at = 0; at < bytes; at += sizeof(Real)) {
    const double value = number_at<Real>(second + at);
    if (std::isfinite(value)) mean += std::abs(value) * sizeof(Real) / double(bytes);
  }
  for (Index at = 0; at < bytes; at += sizeof(Real)) {
    if (!is_close<Real>(first + at, second + at, mean)) return false;
  }
  return true;
}

}  // namespace

bool agree(const Parameter& parameter, const std::byte* kernels, const std::byte* functions, Index bytes) {
  if (std::memcmp(kernels, functions, bytes) == 0) return true;
  const Index size = parameter.element_bytes;
  if (parameter.number == JobArgument::Number::integer || size % 4 != 0) return false;
  if (parameter.number == JobArgument::Number::floating)
    return size == 4 ? all_close<float>(kernels, functions, bytes)
                     : all_close<double>(kernels, functions, bytes);
  for (Index at = 0; at < bytes; at += 4) {
    const Index pair = round_down(at, 8);
    if (!is_close<float>(kernels + at, functions + at, 0) &&
        (size % 8 != 0 || !is_close<double>(kernels + pair, functions + pair, 0))) {
      return false;
    }
  }
  return true;
}

}  // namespace hetero::detail
