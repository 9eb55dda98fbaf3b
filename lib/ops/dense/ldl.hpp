// Bunch and Kaufman's factorisation of a symmetric or Hermitian matrix that need not be definite.
#pragma once

#include "core/entries.hpp"
#include "ops/dense/backend.hpp"

namespace hetero::detail {

// Of a lower or an upper triangle, in the format of sytrf or hetrf.
void ldl(Backend& backend, const Block& triangle, bool hermitian);

// That format's pivots. An upper triangle is factored from its end, so places count from there.
struct LdlPivots {
  // One block of D, of one row or two. Its last was swapped with `partner`, in the columns from its first on.
  struct Step {
    Range places;
    Index partner;
  };

  Pivots pivots;
  bool reversed;

  // From a place to a row or a column, and back.
  [[nodiscard]] Index index(Index place) const { return reversed ? std::ssize(pivots) - 1 - place : place; }
  [[nodiscard]] Range indexes(Range places) const {
    return reversed ? Range{index(places.end - 1), index(places.begin) + 1} : places;
  }

  [[nodiscard]] Step step_from(Index place) const {
    const Index pivot = pivots[index(place)];
    return {{place, place + (pivot < 0 ? 2 : 1)}, index(std::abs(pivot) - 1)};
  }
  [[nodiscard]] Step step_before(Index place) const {
    return step_from(place - (pivots[index(place - 1)] < 0 ? 2 : 1));
  }

  // The index of the first that no factorisation would give, if there is one.
  [[nodiscard]] std::optional<Index> first_bad() const {
    const Index order = std::ssize(pivots);
    for (Index place = 0; place < order; place = step_from(place).places.end) {
      const Index pivot = pivots[index(place)];
      if (pivot == 0 || pivot > order || pivot < -order) return index(place);
      const auto [places, partner] = step_from(place);
      if (places.end > order || partner < places.end - 1 || pivots[index(places.end - 1)] != pivot)
        return index(place);
    }
    return std::nullopt;
  }
};

// The 2 x 2 block | first, above; below, last |. Its entries off the diagonal are the larger ones, so
// dividing by them keeps all else in range.
template <class T>
class PivotPair {
 public:
  PivotPair(T first, T below, T last, bool hermitian)
      : below_(below),
        above_(conjugate_if(hermitian, below)),
        first_((hermitian ? T(std::real(first)) : first) / above_),
        last_((hermitian ? T(std::real(last)) : last) / below_),
        divisor_(first_ * last_ - T(1)) {}

  // Multiplies a column by its inverse.
  void solve(T& x, T& y) const {
    const T scaled_x = x / above_;
    const T scaled_y = y / below_;
    x = (last_ * scaled_x - scaled_y) / divisor_;
    y = (first_ * scaled_y - scaled_x) / divisor_;
  }

 private:
  T below_;
  T above_;
  T first_;
  T last_;
  T divisor_;
};

}  // namespace hetero::detail
