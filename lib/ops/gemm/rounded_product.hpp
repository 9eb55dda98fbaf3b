// A product of floats for the self-test of `split`, whose proof takes the device's rounding on trust. Its
// terms have one sign, so errors towards zero add up, and each needs the bits of a denormal half.
#pragma once

#include "ops/gemm/exact_product.hpp"

namespace hetero::detail {

// It is laid out as ExactProduct is.
class RoundedProduct {
 public:
  RoundedProduct(Type type, const Extent& size);

  [[nodiscard]] const std::byte* operand(Axis axis) const {
    return reinterpret_cast<const std::byte*>(operands_[axis].data());
  }

  // Throws WrongResult if a real part has more error than the proof allows.
  void check(const std::byte* c, Index ld) const;

 private:
  Index reals_;
  Extent size_;
  std::array<std::vector<float>, 2> operands_;
};

}  // namespace hetero::detail
