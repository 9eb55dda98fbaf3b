// Bunch and Kaufman's pivoting for one panel, on all threads. Each column has three phases:
//
//     bring it up to date; if its diagonal is small, do so for the column of its largest entry too; choose
//     the pivot, swap, and divide
//
// A column that a 2 x 2 pivot has finished already does nothing in them.
#pragma once

#include "ops/dense/ldl.hpp"
#include "ops/split/row_team.hpp"

namespace hetero::detail {

inline constexpr Index widest_ldl_panel = 128;

template <class T>
class LdlPanelTile final : public RowTeam<T> {
 public:
  // The pivots of the columns that are not finished yet must be 0.
  LdlPanelTile(const CpuTeam& team, const LdlPanel& panel, Pivots pivots)
      : RowTeam<T>(team, double(panel.a.rows) * double(panel.width) / 2),
        width_(panel.width),
        hermitian_(panel.hermitian),
        a_(panel.a),
        v_(panel.v),
        w_(panel.w),
        candidates_(panel.candidates),
        pivots_{pivots, panel.reversed} {}

  // The first pivot that was zero or NaN, counted from 1; or 0.
  [[nodiscard]] Index info() const { return info_; }

  void work(int thread, const Pause& pause) override {
    Lockstep::Member member(this->lockstep_, thread, pause);
    for (Index col = 0; col < width_; ++col) {
      member.phase([&](int part) {
        const bool is_finished = pivots_.pivots[index_of(col)] != 0;
        if (part == 0) is_finished_ = is_finished;
        if (!is_finished) update(part, col, col, 0);
      });
      member.phase([&](int part) {
        if (!is_finished_ && needs_partner(col)) update(part, col, best(0).row, 1);
      });
      member.phase([&](int part) {
        if (!is_finished_) finish(part, col);
      });
      member.step_aside();
    }
  }

 private:
  using Real = RealOf<T>;
  static constexpr auto threshold = Real(0.6403882032022076);  // (1 + sqrt(17)) / 8, which bounds growth best

  struct Offer {
    Real size = 0;
    Index row = 0;

    // As in LAPACK, the first of equals in the caller's matrix wins.
    void take(const Offer& later, bool reversed) {
      if (later.size > size || (reversed && later.size == size)) *this = later;
    }
  };

  [[nodiscard]] Index index_of(Index place) const { return pivots_.index(a_.top + place); }
  [[nodiscard]] T mirrored(T value) const { return conjugate_if(hermitian_, value); }

  [[nodiscard]] Offer best(int candidate) const {
    Offer found;
    for (int part = 0; part < this->parts_; ++part) found.take(offers_[candidate][part], pivots_.reversed);
    return found;
  }

  [[nodiscard]] bool needs_partner(Index col) const {
    return magnitude(candidates_(col)) < threshold * best(0).size;
  }

  // Column `source` of what the panel's first `col` columns have left.
  void update(int part, Index col, Index source, int candidate) {
    const Range rows = this->rows_of(part, a_.rows, col);
    T* const x = &candidates_(0, candidate);
    const Range above = rows.clipped_to({0, source});
    for (Index row = above.begin; row < above.end; ++row) x[row] = mirrored(a_.value(source, row));
    for (Index row = std::max(rows.begin, source); row < rows.end; ++row) x[row] = a_.value(row, source);
    std::array<T, widest_ldl_panel> factors;
    for (Index earlier = 0; earlier < col; ++earlier) factors[earlier] = -w_(source, earlier);
    this->multiply(v_.part(rows, {0, col}), factors.data(), x + rows.begin);
    if (hermitian_ && rows.begin <= source && source < rows.end) x[source] = std::real(x[source]);
    Offer offer;
    for (Index row = rows.begin; row < rows.end; ++row) {
      if (row != source) offer.take({magnitude(x[row]), row}, pivots_.reversed);
    }
    offers_[candidate][part] = offer;
  }

  [[nodiscard]] LdlPivots::Step choose(Index col) const {
    if (!needs_partner(col)) return {{col, col + 1}, col};
    const auto [in_column, partner] = best(0);
    const Real in_row = best(1).size;
    if (magnitude(candidates_(col)) >= threshold * in_column * (in_column / in_row))
      return {{col, col + 1}, col};
    return {{col, col + (magnitude(candidates_(partner, 1)) >= threshold * in_row ? 1 : 2)}, partner};
  }

  // The partner's own entries are among the candidates, so nothing has to move the other way.
  void move_to_partner(Range rows, Index moved, Index partner) const {
    for (Index row = std::max(rows.begin, moved); row < rows.end && moved != partner; ++row) {
      if (row == moved) a_(partner, partner) = a_(moved, moved);
      if (row > moved && row < partner) a_(partner, row) = mirrored(a_(row, moved));
      if (row > partner) a_(row, partner) = a_(row, moved);
    }
  }

  void note(const LdlPivots::Step& step, bool is_bad) {
    const auto [places, partner] = step;
    for (Index place = places.begin; place < places.end; ++place)
      pivots_.pivots[index_of(place)] = (places.size() == 2 ? -1 : 1) * (index_of(partner) + 1);
    if (is_bad && info_ == 0) info_ = index_of(places.begin) + 1;
    for (Index earlier = 0; earlier < places.begin; ++earlier) {
      v_(partner, earlier) = v_(places.end - 1, earlier);
      w_(partner, earlier) = w_(places.end - 1, earlier);
      // The update of the trailing matrix must leave a finished column alone.
      w_(places.end - 1, earlier) = 0;
    }
  }

  void finish(int part, Index col) {
    const LdlPivots::Step step = choose(col);
    const Index moved = step.places.end - 1;
    const Index partner = step.partner;
    const bool is_pair = moved > col;
    const T* const first = &candidates_(0, is_pair || partner == col ? 0 : 1);
    const T* const second = &candidates_(0, 1);
    const auto source_of = [&](Index row) { return row == moved ? partner : row == partner ? moved : row; };
    const T diagonal = first[source_of(col)];
    const bool is_bad = !is_pair && !(magnitude(diagonal) > 0);
    if (part == 0) note(step, is_bad);
    const Range rows = this->rows_of(part, a_.rows, col);
    move_to_partner(rows, moved, partner);

    const auto store = [&](Index row, Index place, T updated, T entry) {
      if (row >= place) a_.set(row, place, row > moved ? entry : updated);
      v_(row, place) = row > moved ? entry : 0;
      w_(row, place) = row > moved ? mirrored(updated) : 0;
    };
    if (!is_pair) {
      for (Index row = rows.begin; row < rows.end; ++row) {
        const T x = first[source_of(row)];
        store(row, col, x, is_bad ? x : hermitian_ ? x / std::real(diagonal) : x / diagonal);
      }
      return;
    }
    // A row times the block's inverse is a column solved with its transpose.
    const PivotPair<T> pair(diagonal, mirrored(first[partner]), second[partner], hermitian_);
    for (Index row = rows.begin; row < rows.end; ++row) {
      const Index source = source_of(row);
      T x = first[source];
      T y = second[source];
      pair.solve(x, y);
      store(row, col, first[source], x);
      store(row, moved, second[source], y);
    }
  }

  const Index width_;
  const bool hermitian_;
  const Entries<T> a_;
  const Entries<T> v_;
  const Entries<T> w_;
  const Entries<T> candidates_;
  const LdlPivots pivots_;
  std::array<std::array<Offer, Lockstep::most_parts>, 2> offers_;  // for each candidate
  bool is_finished_ = false;
  Index info_ = 0;
};

}  // namespace hetero::detail
