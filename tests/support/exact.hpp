// Exact arithmetic on the products of doubles, as the reference for error bounds.
#pragma once

#include <array>
#include <cmath>
#include <cstdint>

namespace hetero::test {

// A fixed-point number wide enough for any such product, in digits that take up millions of carries.
class ExactSum {
 public:
  void add_product(double x, double y) {
    const Parts left = parts_of(x);
    const Parts right = parts_of(y);
    for (int i = 0; i < 2; ++i) {
      for (int j = 0; j < 2; ++j) {
        const std::int64_t product = left.halves[i] * right.halves[j];
        const int exponent = left.exponent + right.exponent + (i + j) * half_bits;
        add(product % (1 << half_bits), exponent);
        add(product / (1 << half_bits), exponent + half_bits);
      }
    }
  }

  // Times 2^shift, and nearly to the last bit.
  [[nodiscard]] double value(int shift = 0) const {
    double sum = 0;
    std::int64_t carry = 0;
    for (int place = 0; place < int(digits_.size()); ++place) {
      carry += digits_[place];
      const std::int64_t digit = ((carry + 128) & 255) - 128;
      if (digit != 0) sum += std::ldexp(double(digit), 8 * place + lowest + shift);
      carry = (carry - digit) / 256;
    }
    return sum;
  }

 private:
  static constexpr int half_bits = 27;
  static constexpr int lowest = -2256;

  struct Parts {
    std::array<std::int64_t, 2> halves;
    int exponent;
  };

  static Parts parts_of(double x) {
    int exponent = 0;
    const auto whole = std::int64_t(std::frexp(x, &exponent) * 0x1p53);
    return {{whole % (1 << half_bits), whole / (1 << half_bits)}, exponent - 53};
  }

  void add(std::int64_t whole, int exponent) {
    digits_[(exponent - lowest) / 8] += whole * (1 << (exponent - lowest) % 8);
  }

  std::array<std::int64_t, 544> digits_{};
};

}  // namespace hetero::test
