// A product for self-tests. Its operands are whole numbers whose sums are exact in any order, so a device
// must get every bit right; and each element of C needs all the bits of a value of A, of B, or of their
// product.
#pragma once

#include <vector>

#include "opencl/errors.hpp"
#include "ops/gemm/method.hpp"

namespace hetero::detail {

class ExactProduct {
 public:
  // k is from 3 to 2^18.
  ExactProduct(Type type, const Extent& size, ExactBits bits);

  // Gives A's first row a huge value that meets only zeros, so that emulation cannot prove its entries. It
  // needs a k of 5 or more.
  void spoil_first_row();

  // A for row_axis, and B for col_axis. The lines of both follow their outer side, without gaps.
  [[nodiscard]] const std::byte* operand(Axis axis) const {
    return (is_half(type_) ? narrow_ : operands_)[axis].data();
  }

  // Throws WrongResult unless the column-major `c` is A times the conjugate of B.
  void check(const std::byte* c, Index ld) const;

 private:
  Type type_;
  Extent size_;
  std::array<std::vector<std::byte>, 2> operands_;  // in the type of the sums
  std::array<std::vector<std::byte>, 2> narrow_;
};

}  // namespace hetero::detail
