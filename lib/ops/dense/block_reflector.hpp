// Several of Householder's reflectors, applied at once by products. Theirs is I - V * inverse(S) *
// adjoint(V), where S is the upper triangle of adjoint(V) * V with 1 / tau on its diagonal.
#pragma once

#include "ops/dense/triangular.hpp"

namespace hetero::detail {

// A Range here counts the block's reflectors, and so also the rows on which they begin.
class BlockReflector {
 public:
  // For up to `width` of those in `factors` at a time, on matrices of up to `cols` columns.
  BlockReflector(Backend& backend, const Block& factors, Index width, Index cols)
      : backend_(backend),
        v_(backend.temporary(shape(factors.type, factors.rows, width))),
        s_(backend.temporary(shape(factors.type, width, width))),
        w_(backend.temporary(shape(factors.type, width, cols))) {}

  // `factors` and `tau` begin with the block's first reflector.
  void take(const Block& factors, const Block& tau, Range some) {
    rows_ = factors.rows;
    backend_.unpack_reflectors(factors.only({Triangle::lower, 1}).columns(some), tau.band(some),
                               v_.part({0, rows_}, some), s_.part(some, some));
    backend_.multiply(
        {1, v(some).adjoint(), v(some), 0, s_.only({Triangle::upper, -1}).part(some, some), true});
  }

  // After both have been taken, so that they can be applied together.
  void join(Range left, Range right) {
    backend_.multiply(
        {1, v_.part({right.begin, rows_}, left).adjoint(), v(right), 0, s_.part(left, right), true});
  }

  // All but the last step of C = Q * C, or adjoint(Q) * C. C has the block's rows.
  void begin(Range some, bool adjoint, const Block& c, Range cols) {
    backend_.multiply(
        {1, v(some).adjoint(), c.part({some.begin, rows_}, cols), 0, w_.part(some, cols), true});
    divide_by_s(some, adjoint, cols);
  }
  [[nodiscard]] Product last_step(Range some, const Block& c, Range cols) const {
    return {-1, v(some), w_.part(some, cols), 1, c.part({some.begin, rows_}, cols), true};
  }

  void apply(Index count, bool adjoint, const Block& c) {
    begin({0, count}, adjoint, c, {0, c.cols});
    backend_.multiply(last_step({0, count}, c, {0, c.cols}));
  }

  // C = Q * C, where C is an identity in its first `count` rows and columns.
  void apply_beside_identity(Index count, const Block& c) {
    const Range all{0, count};
    const Range below{count, rows_};
    const Range rest{count, c.cols};
    backend_.copy(v_.part(all, all).adjoint(), w_.part(all, all), Direction::forwards);
    backend_.multiply({1, v_.part(below, all).adjoint(), c.part(below, rest), 0, w_.part(all, rest), true});
    divide_by_s(all, false, {0, c.cols});
    backend_.multiply(last_step(all, c, {0, c.cols}));
  }

 private:
  [[nodiscard]] Block v(Range some) const { return v_.part({some.begin, rows_}, some); }

  void divide_by_s(Range some, bool adjoint, Range cols) {
    const Block s = s_.part(some, some).only({Triangle::upper});
    solve_triangular(backend_, adjoint ? s.adjoint() : s, w_.part(some, cols));
  }

  Backend& backend_;
  const Block v_;
  const Block s_;
  const Block w_;
  Index rows_ = 0;
};

}  // namespace hetero::detail
