// In LAPACK's format, a column of L has not been through the later swaps. So the columns are copied and put
// through those, which makes a plain triangle of them.
#include "ops/compound/ldl_solve.hpp"

#include "ops/dense/ldl.hpp"

namespace hetero::detail::compounds {
namespace {

// A Range here counts places, as LdlPivots does.
template <class T>
class LdlSolve {
 public:
  LdlSolve(Stages& stages, const Block& triangle, bool hermitian, Pivots pivots, const Block& b)
      : stages_(stages),
        a_(triangle),
        b_(b),
        hermitian_(hermitian),
        order_{pivots, triangle.triangle.side == Triangle::upper} {
    // Few right-hand sides wait for memory, so for them a panel stays in the caches.
    const Index width = b.cols <= 8 ? std::min<Index>(a_.rows, 64) : a_.rows;
    for (Index place = 0; place < a_.rows; place = steps_.back().places.end) {
      const LdlPivots::Step step = order_.step_from(place);
      steps_.resize(step.places.end, step);
      if (panels_.empty() || panels_.back().size() >= width) panels_.push_back(step.places);
      panels_.back().end = step.places.end;
    }
    room_ = stages.host().temporary(shape(a_.type, a_.rows, width + 1));
  }

  void run() {
    for (const Range panel : panels_) {
      const Block l = unpack(panel);
      swap_rows(panel, Direction::forwards);
      solve(l.band(order_.indexes(panel)), panel);
      stages_.host().multiply(
          {-1, l.general().band(after(panel)), rows_of_b(panel), 1, b_.band(after(panel))});
      divide(panel);
    }
    for (auto panel = panels_.rbegin(); panel != panels_.rend(); ++panel) {
      const Block l = panel == panels_.rbegin() ? place_of(*panel) : unpack(*panel);
      const Block mirror = hermitian_ ? l.adjoint() : l.transposed();
      stages_.host().multiply(
          {-1, mirror.general().columns(after(*panel)), b_.band(after(*panel)), 1, rows_of_b(*panel)});
      solve(mirror.columns(order_.indexes(*panel)), *panel);
      swap_rows(*panel, Direction::backwards);
    }
  }

 private:
  [[nodiscard]] Range after(Range panel) const { return order_.indexes({panel.end, a_.rows}); }
  [[nodiscard]] Block rows_of_b(Range panel) const { return b_.band(order_.indexes(panel)); }
  [[nodiscard]] Block place_of(Range panel) const {
    return room_.columns({0, panel.size()})
        .only(a_.columns(order_.indexes(panel)).triangle.without_diagonal());
  }

  void swap(const Entries<T>& matrix, Index col, Index place) const {
    if (place == steps_[place].places.end - 1)
      std::swap(matrix(order_.index(place), col), matrix(order_.index(steps_[place].partner), col));
  }

  Block unpack(Range panel) {
    const Entries<T> l(place_of(panel));
    const Range given = order_.indexes(panel);
    stages_.for_columns(l, [&](Range cols) {
      copy(a_.general().columns(given).columns(cols), l.columns(cols));
      for (Index col = cols.begin; col < cols.end; ++col) {
        const Index place = order_.index(given.begin + col);
        const Index end = steps_[place].places.end;
        if (end > place + 1) l(order_.index(place + 1), col) = 0;
        for (Index later = end; later < panel.end; ++later) swap(l, col, later);
      }
    });
    return l;
  }

  void solve(const Block& triangle, Range panel) {
    stages_.run(routines::triangular(TriangleProblem::solves, 1, triangle, rows_of_b(panel)));
  }

  void swap_rows(Range panel, Direction direction) {
    stages_.for_columns(rows_of_b(panel), [&](Range cols) {
      for (Index col = cols.begin; col < cols.end; ++col) {
        for (Index turn = 0; turn < panel.size(); ++turn)
          swap(b_, col, direction == Direction::forwards ? panel.begin + turn : panel.end - 1 - turn);
      }
    });
  }

  // By D.
  void divide(Range panel) {
    stages_.for_columns(rows_of_b(panel), [&](Range cols) {
      for (Index place = panel.begin; place < panel.end; place = steps_[place].places.end) {
        const Index first = order_.index(place);
        const Index last = order_.index(steps_[place].places.end - 1);
        const T diagonal = hermitian_ ? T(std::real(a_(first, first))) : a_.value(first, first);
        if (first == last) {
          for (Index col = cols.begin; col < cols.end; ++col)
            b_.set(first, col, b_.value(first, col) / diagonal);
          continue;
        }
        const PivotPair<T> pair(diagonal, a_.value(last, first), a_.value(last, last), hermitian_);
        for (Index col = cols.begin; col < cols.end; ++col) {
          T x = b_.value(first, col);
          T y = b_.value(last, col);
          pair.solve(x, y);
          b_.set(first, col, x);
          b_.set(last, col, y);
        }
      }
    });
  }

  Stages& stages_;
  const Entries<T> a_;
  const Entries<T> b_;
  const bool hermitian_;
  const LdlPivots order_;
  std::vector<LdlPivots::Step> steps_;  // that of each place
  std::vector<Range> panels_;
  Block room_;
};

}  // namespace

Compound ldl_solve(const Block& triangle, bool hermitian, Pivots pivots, const Block& b) {
  return {hermitian && is_complex(b.type) ? "hetrs" : "sytrs",
          triangle,
          {b},
          flops_per_point(b.type) * double(b.rows) * double(b.rows) * double(b.cols),
          [=](Stages& stages) {
            if (!b.empty())
              with_type(b.type,
                        [&]<class T>(T) { LdlSolve<T>(stages, triangle, hermitian, pivots, b).run(); });
            return 0;
          }};
}

}  // namespace hetero::detail::compounds
