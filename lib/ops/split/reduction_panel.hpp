// One panel of a reduction, on all threads. Half the flops are products of the trailing matrix and one
// vector, which wait for memory. They are taken with a reflector's tail before that is scaled, so that its
// norm can be found in the same phase. A column of ReductionPanel's `left` and `right` is a slot.
#pragma once

#include <cmath>
#include <limits>

#include "ops/split/reflector.hpp"
#include "ops/split/row_team.hpp"

namespace hetero::detail {

template <class T>
class ReductionTile : public RowTeam<T> {
 public:
  static Index workspace_bytes(const CpuTeam& team, const ReductionPanel& panel) {
    return Index(sizeof(Dots)) * 2 * team.most_parts() +
           Block::padded_bytes(panel.a.type, panel.a.rows, first_partial + team.most_parts());
  }

 protected:
  // One side of the matrix: that of its rows, or that of its columns.
  struct Side {
    Entries<T> a;  // the matrix, with that side as its rows
    Entries<T> slots;
    T* tail;  // of its latest reflector, with 0 in the head's place
    T head{};
  };
  using Slots = std::array<T, 2 * ReductionPanel::widest>;
  // A reflector whose sums are complete, with the two vectors by which the earlier slots are taken out.
  struct Finished {
    Reflector<T> reflector{0, 0, false};
    Index slot = 0;
    Index head = 0;
    Slots of_head{};
    Slots of_tail{};
  };

  ReductionTile(const CpuTeam& team, const ReductionPanel& panel, std::byte* workspace)
      : RowTeam<T>(team, panel.entries_read() / double(panel.reflectors()) / 2),
        panel_(panel),
        dots_(reinterpret_cast<Dots*>(workspace)),
        vectors_(shape(panel.a.type, panel.a.rows, first_partial + this->parts_)
                     .like_it_in(workspace + sizeof(Dots) * 2 * team.most_parts())),
        rows_{Entries<T>(panel.a), Entries<T>(panel.left), &vectors_(0, 0)},
        cols_{Entries<T>(panel.a.adjoint()), Entries<T>(panel.right), &vectors_(0, 1)},
        column_(&vectors_(0, 2)),
        product_(&vectors_(0, 3)) {}

  // A part's own sums of a product, as zeros.
  [[nodiscard]] T* fresh_partial(int part) const {
    T* const sums = &vectors_(0, first_partial + part);
    std::fill_n(sums, vectors_.rows, T{});
    return sums;
  }
  void add_partials(Range rows) const {
    std::array<T, Lockstep::most_parts> ones;
    std::fill_n(ones.begin(), this->parts_, T(1));
    this->multiply(vectors_.part(rows, {first_partial, vectors_.cols}), ones.data(), product_ + rows.begin);
  }

  // The products of these rows of a tail with the earlier slots, and with itself.
  void measure(int part, const Side& side, Index slot, Range rows) const {
    Slots& dots = dots_of(part, slot);
    dots = {};
    if (rows.size() <= 0) return;
    T* const tail = side.tail + rows.begin;
    this->add_dots(side.slots.part(rows, {0, slot}), tail, dots.data());
    this->add_dots({side.a.type, reinterpret_cast<std::byte*>(tail), rows.size(), 1}, tail, &dots[slot]);
  }

  [[nodiscard]] Finished finished(const Side& side, Index slot, Index head) const {
    using Limits = std::numeric_limits<RealOf<T>>;
    Finished found{.slot = slot, .head = head};
    for (int part = 0; part < this->parts_; ++part) {
      for (Index each = 0; each <= slot; ++each) found.of_tail[each] -= dots_of(part, slot)[each];
    }
    for (Index each = 0; each < slot; ++each) found.of_head[each] = -conjugate(side.slots(head, each));
    const RealOf<T> squares = -std::real(found.of_tail[slot]);
    // A tail so small that its squares underflow is nothing beside the matrix.
    const bool is_negligible = squares + std::norm(std::imag(side.head)) < Limits::min() / Limits::epsilon();
    found.reflector = {side.head, squares, !is_negligible};
    return found;
  }

  // Stores these rows of its vector, in its slot and in column `col` of that side's matrix.
  void store(const Side& side, const Finished& done, Index col, Range rows) const {
    for (Index row = rows.begin; row < rows.end; ++row) {
      const T entry = row == done.head ? T(1) : side.tail[row] * done.reflector.scale;
      side.slots(row, done.slot) = entry;
      side.a.set(row, col, row == done.head ? T(done.reflector.beta) : entry);
    }
  }

  // For these rows of the other side: what the earlier slots change of the head's column, and of the product
  // with the tail. The caller adds what the matrix itself has.
  void take_out_slots(const Side& other, const Finished& done, Range rows) const {
    if (rows.size() <= 0) return;
    const Block earlier = other.slots.part(rows, {0, done.slot});
    for (const auto& [factors, sums] : {std::pair{&done.of_head, column_}, {&done.of_tail, product_}}) {
      std::fill_n(sums + rows.begin, rows.size(), T{});
      this->multiply(earlier, factors->data(), sums + rows.begin);
    }
  }
  [[nodiscard]] T times_vector(const Finished& done, Index row) const {
    return done.reflector.tau * (column_[row] + done.reflector.scale * product_[row]);
  }

  // Calls function(some) for a few columns at a time. Every other turn goes backwards, and so begins with
  // what the caches still hold.
  template <class Function>
  static void for_few_columns(Range cols, Index few, Index turn, const Function& function) {
    for (Index index = 0, count = ceil_div(std::max<Index>(0, cols.size()), few); index < count; ++index) {
      const Index first = cols.begin + (turn % 2 == 0 ? index : count - 1 - index) * few;
      function(cols.clipped_to({first, first + few}));
    }
  }

  const ReductionPanel panel_;

 private:
  static constexpr Index first_partial = 4;
  struct alignas(64) Dots {
    Slots values;
  };

  [[nodiscard]] Slots& dots_of(int part, Index slot) const { return dots_[2 * part + slot % 2].values; }

  Dots* const dots_;
  const Entries<T> vectors_;

 protected:
  Side rows_;
  Side cols_;
  T* const column_;
  T* const product_;
};

// Three phases for each column: bring it up to date; multiply by it; find v and w, but for a multiple of v.
template <class T>
class TridiagonalPanel final : public ReductionTile<T> {
 public:
  TridiagonalPanel(const CpuTeam& team, const ReductionPanel& panel, std::byte* workspace)
      : ReductionTile<T>(team, panel, workspace) {}

  void work(int thread, const Pause& pause) override {
    Lockstep::Member member(this->lockstep_, thread, pause);
    for (Index col = 0; col <= panel_.width(); ++col) {
      member.phase([&](int part) { update(part, col); });
      if (col == panel_.width()) break;
      member.phase([&](int part) { multiply_by_tail(part, col); });
      member.phase([&](int part) { finish(part, col); });
      member.step_aside();
    }
  }

 private:
  using Base = ReductionTile<T>;
  using Base::cols_, Base::column_, Base::panel_, Base::product_, Base::rows_;

  void update(int part, Index col) {
    const Range rows = this->rows_of(part, panel_.a.rows, col);
    const Index slot = 2 * col - 2;
    RealOf<T> alpha = 0;
    for (int each = 0; each < this->parts_ && col > 0; ++each) alpha += alphas_[each];
    const T w_of_head = col > 0 ? product_[col] + alpha : T{};
    for (Index row = rows.begin; row < rows.end; ++row) {
      T x = col > 0 ? column_[row] : rows_.a(row, 0);
      if (col > 0) {
        const T v = rows_.slots(row, slot + 1) = cols_.slots(row, slot);
        const T w = rows_.slots(row, slot) = cols_.slots(row, slot + 1) = product_[row] + alpha * v;
        x -= w + v * conjugate(w_of_head);
      }
      if (row == col && col < panel_.width()) rows_.a(col, col) = std::real(x);
      if (row == col + 1) cols_.head = x;
      cols_.tail[row] = row > col + 1 ? x : T{};
    }
  }

  void multiply_by_tail(int part, Index col) {
    const Entries<T>& a = rows_.a;
    const Index head = col + 1;
    const T* const x = cols_.tail;
    T* const y = this->fresh_partial(part);
    // The parts have equal areas of the triangle.
    const auto edge = [&](int index) {
      return a.rows - Index(double(a.rows - head) * std::sqrt(1 - double(index) / this->parts_));
    };
    this->for_few_columns({edge(part), edge(part + 1)}, 8, col, [&](Range some) {
      for (Index j = some.begin; j < some.end; ++j) {
        T sum = std::real(a(j, j)) * x[j];
        for (Index i = j + 1; i < some.end; ++i) {
          y[i] += a(i, j) * x[j];
          sum += conjugate(a(i, j)) * x[i];
        }
        y[j] += sum;
      }
      this->multiply(a.part({some.end, a.rows}, some), x + some.begin, y + some.end, x + some.end,
                     y + some.begin);
    });
    this->measure(part, cols_, 2 * col, this->rows_of(part, a.rows, head));
  }

  void finish(int part, Index col) {
    const Index head = col + 1;
    const Range rows = this->rows_of(part, panel_.a.rows, head);
    const auto done = this->finished(cols_, 2 * col, head);
    if (part == 0) Entries<T>{panel_.tau}(col) = done.reflector.tau;
    this->store({rows_.a, cols_.slots, cols_.tail}, done, col, rows);
    this->take_out_slots(rows_, done, rows);
    this->add_partials(rows);
    T dot{};
    for (Index row = rows.begin; row < rows.end; ++row) {
      column_[row] += row == head ? T(std::real(rows_.a(row, head))) : rows_.a(row, head);
      product_[row] = this->times_vector(done, row);
      dot += conjugate(product_[row]) * cols_.slots(row, done.slot);
    }
    alphas_[part] = std::real(done.reflector.tau * dot) / -2;
  }

  std::array<RealOf<T>, Lockstep::most_parts> alphas_{};
};

// Two phases for each column. A few entries of the next row follow from as many columns of the matrix, so
// those are multiplied by them while they are still in the cache, and the matrix is read once for both
// reflectors.
template <class T>
class BidiagonalPanel final : public ReductionTile<T> {
 public:
  BidiagonalPanel(const CpuTeam& team, const ReductionPanel& panel, std::byte* workspace)
      : ReductionTile<T>(team, panel, workspace) {}

  void work(int thread, const Pause& pause) override {
    Lockstep::Member member(this->lockstep_, thread, pause);
    for (Index slot = 0; slot <= panel_.reflectors(); ++slot) {
      member.phase([&](int part) { slot % 2 == 0 ? find_column(part, slot) : find_row(part, slot); });
      member.step_aside();
    }
  }

 private:
  using Base = ReductionTile<T>;
  using Base::cols_, Base::column_, Base::panel_, Base::product_, Base::rows_;
  using typename Base::Finished;
  using typename Base::Side;

  // That of the slot before this one.
  Finished finish(int part, const Side& side, Index slot) const {
    const Finished done = this->finished(side, slot - 1, slot / 2);
    if (part == 0) Entries<T>{panel_.tau}(done.slot / 2, done.slot % 2) = done.reflector.tau;
    this->store(side, done, done.slot / 2, this->rows_of(part, side.a.rows, done.head));
    return done;
  }

  // Completes its product in these rows of the other side, and takes that out of the next vector.
  void advance(Side& side, const Finished& done, Range rows) const {
    const Index head = done.slot / 2 + 1;
    for (Index row = rows.begin; row < rows.end; ++row) {
      column_[row] += side.a.value(row, done.head);
      const T x = column_[row] - (side.slots(row, done.slot) = this->times_vector(done, row));
      if (row == head) side.head = x;
      side.tail[row] = row > head ? x : T{};
    }
  }

  void find_column(int part, Index slot) {
    const Range rows = this->rows_of(part, panel_.a.rows, slot / 2);
    if (slot == 0) {
      for (Index row = rows.begin; row < rows.end; ++row) rows_.tail[row] = row > 0 ? rows_.a(row, 0) : T{};
      if (part == 0) rows_.head = rows_.a(0, 0);
    } else {
      const Finished done = finish(part, cols_, slot);
      this->take_out_slots(rows_, done, rows);
      this->add_partials(rows);
      advance(rows_, done, rows);
    }
    if (slot < panel_.reflectors()) this->measure(part, rows_, slot, rows);
  }

  void find_row(int part, Index slot) {
    const Finished done = finish(part, rows_, slot);
    const Index next = done.head + 1;
    const Range cols = part_of(panel_.a.cols - next, this->parts_, part, 8);
    const Range own{next + cols.begin, next + cols.end};
    const Block below = panel_.a.band({next, panel_.a.rows});
    T* const y = this->fresh_partial(part);
    this->take_out_slots(cols_, done, own);
    constexpr Index cached_bytes = 256 << 10;
    const Index few = 8 * below.rows * Index(sizeof(T)) <= cached_bytes ? 8 : 4;
    this->for_few_columns(own, few, done.head, [&](Range some) {
      this->add_dots(below.columns(some), rows_.tail + next, product_ + some.begin);
      advance(cols_, done, some);
      this->multiply(below.columns(some), cols_.tail + some.begin, y + next);
    });
    this->measure(part, cols_, slot, own);
  }
};

}  // namespace hetero::detail
