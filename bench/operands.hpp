// The matrices that all contenders of one product share, and the check of a result.
#pragma once

#include <complex>
#include <cstddef>
#include <hetero/options.hpp>
#include <memory>
#include <vector>

#include "product.hpp"

namespace bench {

// A and B are random, in ordinary pageable memory. A result is checked at a grid of elements spread over
// C, or over some Cs of a batch, corners included, against dot products worked out here in long double.
class Operands {
 public:
  explicit Operands(const Product& product);

  [[nodiscard]] const Product& product() const { return product_; }
  [[nodiscard]] const void* a() const { return a_.get(); }
  [[nodiscard]] const void* b() const { return b_.get(); }
  [[nodiscard]] void* c() const { return c_.get(); }

  // Writes NaN to the checked elements, so that an earlier contender's result cannot pass.
  void spoil(void* c) const;

  // Returns the largest error. Throws std::runtime_error, naming the first wrong element.
  double check(const void* c, hetero::Precision precision = hetero::Precision::strict) const;

 private:
  struct Expected {
    std::size_t index = 0;
    std::complex<long double> value;
  };

  template <class T>
  void work_out_expected(std::int64_t matrix, int grid);

  Product product_;
  std::unique_ptr<std::byte[]> a_;
  std::unique_ptr<std::byte[]> b_;
  std::unique_ptr<std::byte[]> c_;
  std::vector<Expected> expected_;
};

}  // namespace bench
