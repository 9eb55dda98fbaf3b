// Checks a result in O(n^2), sharing no code with the library.
//
// For a random vector x, C x should equal alpha A (B x) + beta C0 x. A threshold on that difference
// either hides one wrong element among the rounding errors of its row, or raises false alarms. So the
// difference only ranks the rows. The most suspect are computed again in full, and their worst elements
// are held to the error bound. A failure therefore always names an element that is out of bounds.
#pragma once

#include <cstdint>
#include <vector>

#include "run/error_bound.hpp"
#include "run/product.hpp"

namespace hetero::cli {

// The element that came nearest to its bound, or went furthest past it.
struct Verdict {
  std::int64_t row = 0;
  std::int64_t col = 0;
  Scalar found{};
  Expectation expected{};
  double part_of_bound = 0;

  [[nodiscard]] bool passed() const { return part_of_bound <= 1; }
};

class Checker {
 public:
  Checker(const Product& product, Precision precision);

  [[nodiscard]] Verdict check(const Matrix& result) const;

 private:
  // Columns of C that are projected together.
  struct Strip {
    std::int64_t first_col = 0;
    std::vector<Scalar> x{};
    std::vector<Scalar> expected{};  // for each row
  };

  void set_aside_non_finite_inputs();
  [[nodiscard]] Strip make_strip(std::int64_t first_col, std::int64_t cols) const;
  [[nodiscard]] Verdict check_finite(const Matrix& result) const;
  [[nodiscard]] Verdict check_row(const Matrix& result, const Strip& strip, std::int64_t row) const;

  Product product_;
  Precision precision_;
  std::vector<bool> must_be_finite_;  // for each element, by rows; empty if all must
  std::vector<double> a_row_sizes_;   // sums of magnitudes, by which rows and columns of any scale compare
  std::vector<double> b_col_sizes_;
  std::vector<double> row_scales_;
  std::vector<double> col_scales_;
  std::vector<Strip> strips_;
};

}  // namespace hetero::cli
