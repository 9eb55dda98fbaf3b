#include "ops/gemm/rounded_product.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <random>

namespace hetero::detail {

RoundedProduct::RoundedProduct(Type type, const Extent& size) : reals_(reals_per_element(type)), size_(size) {
  std::mt19937 random;
  // The first term of k adds nothing, but scales A's rows so that its 19 bits end with a half's last place.
  const auto fill = [&](Axis axis, float first, int fraction_bits) {
    std::vector<float>& values = operands_[axis];
    values.resize(size[axis] * size[depth_axis] * reals_);
    for (float& value : values)
      value = 1 + std::ldexp(float(random() >> (32 - fraction_bits)), -fraction_bits);
    std::fill_n(values.begin(), size[axis] * reals_, first);
  };
  fill(row_axis, 0x1p20F, 18);
  fill(col_axis, 0, 23);
}

void RoundedProduct::check(const std::byte* c, Index ld) const {
  const auto [m, n, k] = size_;
  const double allowed = std::sqrt(double(k * reals_));
  for (Index j = 0; j < n; ++j) {
    for (Index i = 0; i < m; ++i) {
      double sum = 0;
      for (Index p = 0; p < k; ++p) {
        for (Index part = 0; part < reals_; ++part) {
          sum += double(operands_[row_axis][(i + p * m) * reals_ + part]) *
                 double(operands_[col_axis][(j + p * n) * reals_ + part]);
        }
      }
      const double units =
          std::abs(reinterpret_cast<const float*>(c)[(i + j * ld) * reals_] / sum - 1) * 0x1p24;
      if (units <= allowed) continue;
      throw WrongResult(fmt::format("it failed its self-test, with {:.3g} units of rounding error", units));
    }
  }
}

}  // namespace hetero::detail
