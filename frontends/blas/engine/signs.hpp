// LAPACK's syev, syevr and gesvd give their vectors signs that we cannot match, and rounding may flip those
// that we would give. So theirs follow a rule: each has a positive product with one fixed, irregular vector.
#pragma once

#include <complex>
#include <hetero/view.hpp>
#include <random>
#include <vector>

#include "core/entries.hpp"
#include "platform/parallel.hpp"

namespace hetero::blas {

// For the columns of a matrix, or for its rows. It is column-major.
template <class T>
class Signs {
 public:
  Signs(MatrixView<T> vectors, bool are_rows, int threads)
      : threads_(threads), factors_(are_rows ? vectors.rows() : vectors.cols()) {
    std::vector<detail::RealOf<T>> weights(are_rows ? vectors.cols() : vectors.rows());
    std::minstd_rand random;  // NOLINT(cert-msc32-c, cert-msc51-cpp): it must be the same every time
    for (auto& weight : weights) weight = detail::RealOf<T>(1 + random() % 1024);
    for_entries(vectors, are_rows, [&](const T& entry, std::int64_t index, std::int64_t at) {
      factors_[index] += weights[at] * entry;
    });
    for (T& factor : factors_) factor = factor == T{0} ? T{1} : std::abs(factor) / factor;
  }

  // To those vectors. Or, to keep U * S * Vh as it is, to as many of their partners.
  void apply(MatrixView<T> vectors, bool are_rows, bool are_partners = false) const {
    for_entries(vectors, are_rows, [&](T& entry, std::int64_t index, std::int64_t /*at*/) {
      entry *= detail::conjugate_if(are_partners, factors_[index]);
    });
  }

 private:
  // Calls function(entry, the vector's index, the place in it). Each vector belongs to one thread.
  template <class Function>
  void for_entries(MatrixView<T> vectors, bool are_rows, const Function& function) const {
    const std::int64_t length = are_rows ? vectors.cols() : vectors.rows();
    const auto count =
        std::min<std::int64_t>(are_rows ? vectors.rows() : vectors.cols(), std::ssize(factors_));
    detail::in_parallel(
        count, length * std::int64_t{sizeof(T)}, threads_, [&](std::int64_t begin, std::int64_t end) {
          for (std::int64_t col = are_rows ? 0 : begin; col < (are_rows ? length : end); ++col) {
            for (std::int64_t row = are_rows ? begin : 0; row < (are_rows ? end : length); ++row)
              function(vectors.data()[row + col * vectors.ld()], are_rows ? row : col, are_rows ? col : row);
          }
        });
  }

  int threads_;
  std::vector<T> factors_;
};

}  // namespace hetero::blas
