// The reflector I - tau * v * adjoint(v) whose adjoint takes a vector to (beta, 0, 0 ...), with LAPACK's
// signs.
#pragma once

#include <cmath>

#include "core/entries.hpp"

namespace hetero::detail {

template <class T>
struct Reflector {
  // `squares` are those of the vector's tail. If it is not needed, it is the identity.
  Reflector(T head, RealOf<T> squares, bool is_needed) : beta(std::real(head)) {
    if (!is_needed) return;
    beta = -std::copysign(std::sqrt(std::norm(head) + squares), beta);
    tau = (beta - head) / beta;
    scale = T(1) / (head - beta);
  }

  RealOf<T> beta;
  T tau = 0;
  T scale = 0;  // from the vector's tail to that of v, whose head is 1
};

}  // namespace hetero::detail
