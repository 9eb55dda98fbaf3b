// QR of one tall panel, on all threads. They meet once for each column: a single pass over the rows applies
// one reflector, and takes the next column's norm and its products with the later ones. Those are taken in
// units of a power of two near the column's size, so that nothing is squared that could overflow or
// underflow.
#pragma once

#include <limits>

#include "ops/split/reflector.hpp"
#include "ops/split/row_team.hpp"

namespace hetero::detail {

inline constexpr Index widest_qr_panel = 16;

template <class T>
class QrPanel final : public RowTeam<T> {
 public:
  QrPanel(const CpuTeam& team, const Block& panel, const Block& tau, std::byte* workspace)
      : RowTeam<T>(team, double(panel.rows) * double(panel.cols)),
        given_(panel),
        boards_(reinterpret_cast<Board*>(workspace)),
        a_(is_workable(panel)
               ? panel
               : shape(panel.type, panel.rows, panel.cols).like_it_in(workspace + boards_bytes(team))),
        tau_(tau) {}

  static Index workspace_bytes(const CpuTeam& team, const Block& panel) {
    return boards_bytes(team) +
           (is_workable(panel) ? 0 : Block::padded_bytes(panel.type, panel.rows, widest_qr_panel));
  }

  void work(int thread, const Pause& pause) override {
    Lockstep::Member member(this->lockstep_, thread, pause);
    for (Index col = 0; col <= a_.cols; ++col) {
      member.phase([&](int part) { step(part, col); });
      member.step_aside();
    }
  }

 private:
  using Real = RealOf<T>;
  using Row = std::array<T, widest_qr_panel>;
  static constexpr Real least_unit = 8 * std::numeric_limits<Real>::min();
  static constexpr Index band_rows = 4096 / sizeof(T);

  // The products of a column's tail, in its unit, with the later columns; and with itself, in that unit
  // squared.
  struct alignas(64) Board {
    Real unit = least_unit;
    Row dots{};

    void add(const Board& other, Index col, Index cols) {
      const Real larger = std::max(unit, other.unit);
      const Real own = unit / larger;
      const Real its = other.unit / larger;
      unit = larger;
      dots[col] = dots[col] * own * own + other.dots[col] * its * its;
      for (Index later = col + 1; later < cols; ++later)
        dots[later] = dots[later] * own + other.dots[later] * its;
    }
  };

  struct Reflection {
    Real beta = 0;
    Real per_unit = 1;
    T scale = 0;
    Row factors{};  // of v, in each later column
  };

  static bool is_workable(const Block& panel) { return panel.is_col_major() && !panel.conjugated; }
  static Index boards_bytes(const CpuTeam& team) {
    return Index(sizeof(Board)) * 2 * (team.most_parts() + 1);
  }
  static Real unit_of(Real size) {
    return size > least_unit ? std::ldexp(Real(1), std::ilogb(std::min(size, 1 / least_unit))) : least_unit;
  }

  // After the parts' own comes one with the column's row. Two columns in a row have different ones.
  [[nodiscard]] Board& board(int part, Index col) const { return boards_[2 * part + col % 2]; }

  [[nodiscard]] Reflection reflection_of(Index col, bool writes_tau) const {
    Board tail;
    for (int part = 0; part < this->parts_; ++part) tail.add(board(part, col), col, a_.cols);
    const Row& top = board(this->parts_, col).dots;
    const Real unit = std::max(tail.unit, unit_of(magnitude(top[col])));
    const Real ratio = tail.unit / unit;
    const Real squares = std::real(tail.dots[col]);
    const bool is_needed = squares != 0 || std::imag(top[col]) != 0;
    const Reflector<T> reflector(top[col] / unit, squares * ratio * ratio, is_needed);
    if (writes_tau) tau_(col) = reflector.tau;
    Reflection reflection{reflector.beta * unit, 1 / unit, reflector.scale};
    for (Index later = col + 1; later < a_.cols; ++later) {
      reflection.factors[later] =
          -conjugate(reflector.tau) * (top[later] + conjugate(reflector.scale * tail.dots[later]) * ratio);
    }
    return reflection;
  }

  void reflect(Range rows, Index col, const Reflection& reflection) const {
    rows = rows.clipped_to({col, a_.rows});
    if (rows.size() <= 0) return;
    T* const v = &a_(0, col);
    for (Index row = rows.begin; row < rows.end; ++row)
      v[row] = v[row] * reflection.per_unit * reflection.scale;
    if (rows.begin == col) v[col] = 1;
    for (Index later = col + 1; later < a_.cols; ++later)
      this->multiply(a_.part(rows, {col, col + 1}), &reflection.factors[later], &a_(rows.begin, later));
    if (rows.begin == col) v[col] = reflection.beta;
  }

  void measure(Range rows, Index col, Board& sums) const {
    if (rows.begin <= col && col < rows.end) {
      for (Index later = col; later < a_.cols; ++later) board(this->parts_, col).dots[later] = a_(col, later);
    }
    rows = rows.clipped_to({col + 1, a_.rows});
    if (rows.size() <= 0) return;
    const T* const column = &a_(rows.begin, col);
    Board band{unit_of(Real(this->kernel_.largest(column, rows.size())))};
    std::array<T, band_rows> x;
    std::transform(column, column + rows.size(), x.begin(),
                   [per_unit = 1 / band.unit](T each) { return each * per_unit; });
    this->add_dots({a_.type, reinterpret_cast<std::byte*>(x.data()), rows.size(), 1}, x.data(),
                   &band.dots[col]);
    this->add_dots(a_.part(rows, {col + 1, a_.cols}), x.data(), band.dots.data() + col + 1);
    sums.add(band, col, a_.cols);
  }

  // Applies the reflector of the column before `col`, and measures that one.
  void step(int part, Index col) const {
    const Reflection reflection = col > 0 ? reflection_of(col - 1, part == 0) : Reflection{};
    const Range own = this->rows_of(part, a_.rows);
    const bool copies = !is_workable(given_);
    Board sums;
    for (Index first = own.begin; first < own.end; first += band_rows) {
      const Range rows = own.clipped_to({first, first + band_rows});
      if (col == 0 && copies) copy(given_.band(rows), a_.band(rows));
      if (col > 0) reflect(rows, col - 1, reflection);
      if (col < a_.cols) measure(rows, col, sums);
      if (col == a_.cols && copies) copy(a_.band(rows), given_.band(rows));
    }
    board(part, col) = sums;
  }

  const Block given_;
  Board* const boards_;
  const Entries<T> a_;
  const Entries<T> tau_;
};

}  // namespace hetero::detail
