#include "ops/condensed/qr_iteration.hpp"

#include <hetero/error.hpp>
#include <limits>
#include <optional>
#include <tuple>
#include <utility>

namespace hetero::detail {
namespace {

constexpr double least_normal = std::numeric_limits<double>::min();

// Some rows of the matrix, from either end.
struct Run {
  Run(Diagonals whole, Range rows, bool is_backwards)
      : matrix(whole),
        last(rows.size() - 1),
        origin(is_backwards ? rows.end - 1 : rows.begin),
        step(is_backwards ? -1 : 1) {}

  [[nodiscard]] Index at(Index place) const { return origin + place * step; }
  [[nodiscard]] double& d(Index place) const { return matrix.d[at(place)]; }
  [[nodiscard]] double& e(Index place) const { return matrix.e[std::min(at(place), at(place + 1))]; }
  void rotate(SmallBasis& basis, Index place, const Rotation& rotation) const {
    basis.rotate(at(place), at(place + 1), rotation);
  }

  Diagonals matrix;
  Index last;
  Index origin;
  Index step;
};

// Finite matrices take a few for each row.
class SweepCount {
 public:
  explicit SweepCount(Index rows) : left_(100 * rows) {}
  void add() {
    if (--left_ < 0) throw Error(ErrorCode::internal, "QR iteration did not converge");
  }

 private:
  Index left_;
};

// The eigenvalue of greater magnitude comes first.
void diagonalise_pair(Diagonals t, Index row, SmallBasis& vectors) {
  const double a = t.d[row];
  const double b = t.e[row];
  const double c = t.d[row + 1];
  const double spread = std::hypot(a - c, 2 * b);
  const double y = a >= c ? a - c + spread : a - c - spread;
  const double length = std::copysign(std::hypot(2 * b, y), std::abs(y) > std::abs(2 * b) ? y : -b);
  // The vector of the eigenvalue that lies nearer to c.
  Rotation rotation{-2 * b / length, y / length};
  if ((a + c >= 0) == (a >= c)) rotation = {-rotation.s, rotation.c};
  vectors.rotate(row, row + 1, rotation);
  t.d[row] = (a + c + (a + c >= 0 ? spread : -spread)) / 2;
  t.d[row + 1] = a / t.d[row] * c - b / t.d[row] * b;
}

// From `end` back to `first`, with Wilkinson's shift.
void sweep_tridiagonal(const Run& t, Index first, Index end, SmallBasis& vectors) {
  const double half_gap = (t.d(first + 1) - t.d(first)) / (2 * t.e(first));
  const double shift =
      t.d(first) - t.e(first) / (half_gap + std::copysign(std::hypot(half_gap, 1), half_gap));
  double pending = t.d(end) - shift;
  double change = 0;
  Rotation rotation{1, 1};
  for (Index i = end - 1; i >= first; --i) {
    const double kept = rotation.c * t.e(i);
    double length = 0;
    rotation = Rotation::clearing(pending, rotation.s * t.e(i), length);
    if (i + 1 < end) t.e(i + 1) = length;
    const double below = t.d(i + 1) - change;
    const double mixed = (t.d(i) - below) * rotation.s + 2 * rotation.c * kept;
    change = rotation.s * mixed;
    t.d(i + 1) = below + change;
    pending = rotation.c * mixed - kept;
    t.rotate(vectors, i, rotation.inverse());
  }
  t.d(first) -= change;
  t.e(first) = pending;
}

// Of | f, g; 0, h |, with signs, the greater first.
struct PairSvd {
  PairSvd(double f, double g, double h) {
    const bool mirrors = std::abs(h) > std::abs(f);
    if (mirrors) std::swap(f, h);
    const double size = std::max(std::abs(f), std::abs(g));
    const double x = f / size;
    const double y = g / size;
    const double z = h / size;
    const double angle = std::atan2(2 * x * y, (x - z) * (x + z) - y * y) / 2;
    right = {std::cos(angle), std::sin(angle)};
    const double length = std::copysign(std::hypot(x * right.c + y * right.s, z * right.s), f);
    left = {(x * right.c + y * right.s) / length, z * right.s / length};
    greater = length * size;
    lesser = x / length * h;
    if (mirrors) std::tie(left, right) = std::pair(Rotation{right.s, right.c}, Rotation{left.s, left.c});
  }

  Rotation left;
  Rotation right;
  double greater;
  double lesser;
};

// Demmel and Kahan's sweep, which keeps the digits of small values.
void sweep_without_shift(const Run& b, SmallBasis& left, SmallBasis& right) {
  Rotation of_cols;
  Rotation of_rows;
  for (Index i = 0; i < b.last; ++i) {
    double length = 0;
    of_cols = Rotation::clearing(b.d(i) * of_cols.c, b.e(i), length);
    if (i > 0) b.e(i - 1) = of_rows.s * length;
    of_rows = Rotation::clearing(of_rows.c * length, b.d(i + 1) * of_cols.s, b.d(i));
    b.rotate(right, i, of_cols);
    b.rotate(left, i, of_rows);
  }
  const double corner = b.d(b.last) * of_cols.c;
  b.d(b.last) = corner * of_rows.c;
  b.e(b.last - 1) = corner * of_rows.s;
}

void sweep_with_shift(const Run& b, double shift, SmallBasis& left, SmallBasis& right) {
  double top = (std::abs(b.d(0)) - shift) * (std::copysign(1, b.d(0)) + shift / b.d(0));
  double bulge = b.e(0);
  for (Index i = 0; i < b.last; ++i) {
    double& above = i > 0 ? b.e(i - 1) : top;
    const Rotation of_cols = Rotation::clearing(above, std::exchange(bulge, 0), above);
    of_cols.apply(b.d(i), b.e(i));
    of_cols.apply(bulge, b.d(i + 1));
    const Rotation of_rows = Rotation::clearing(b.d(i), std::exchange(bulge, 0), b.d(i));
    of_rows.apply(b.e(i), b.d(i + 1));
    if (i + 1 < b.last) of_rows.apply(bulge, b.e(i + 1));
    b.rotate(right, i, of_cols);
    b.rotate(left, i, of_rows);
  }
}

// An estimate of the least singular value. It stops at an entry of `e` that is within `tolerance` of the
// estimate so far, clears that, and returns nothing.
std::optional<double> least_unless_it_splits(const Run& b, double tolerance) {
  double latest = std::abs(b.d(0));
  double least = latest;
  for (Index i = 0; i < b.last; ++i) {
    if (std::abs(b.e(i)) < tolerance * latest) {
      b.e(i) = 0;
      return std::nullopt;
    }
    latest = latest == 0 ? 0 : std::abs(b.d(i + 1)) * (latest / (latest + std::abs(b.e(i))));
    least = std::min(least, latest);
  }
  return least;
}

// The shift for the next sweep; nothing if the run has split instead.
std::optional<double> shift_for(const Run& b, double roundoff, double tolerance) {
  if (std::abs(b.e(b.last - 1)) <= tolerance * std::abs(b.d(b.last))) {
    b.e(b.last - 1) = 0;
    return std::nullopt;
  }
  const auto least = least_unless_it_splits(b, tolerance);
  if (!least) return std::nullopt;
  double largest = std::abs(b.d(b.last));
  for (Index i = 0; i < b.last; ++i) largest = std::max({largest, std::abs(b.d(i)), std::abs(b.e(i))});
  if (double(b.matrix.d.size()) * tolerance * (*least / largest) <= roundoff) return 0;
  const double shift = std::abs(PairSvd(b.d(b.last - 1), b.e(b.last - 1), b.d(b.last)).lesser);
  return std::pow(shift / b.d(0), 2) < roundoff ? 0 : shift;
}

void diagonalise_square(Diagonals b, double roundoff, SmallBasis& left, SmallBasis& right) {
  const Index n = std::ssize(b.d);
  const double tolerance = std::clamp(std::pow(roundoff, -0.125), 10.0, 100.0) * roundoff;
  const double negligible =
      std::max(tolerance * least_unless_it_splits({b, {0, n}, false}, 0).value_or(0) / std::sqrt(n),
               6 * double(n * n) * least_normal);
  SweepCount sweeps(n);
  Range swept{};
  bool is_backwards = false;
  for (Index end = n; end > 1;) {
    Range rows{end - 1, end};
    while (rows.begin > 0 && std::abs(b.e[rows.begin - 1]) > negligible) --rows.begin;
    if (rows.size() == 2) {
      const PairSvd pair(b.d[end - 2], b.e[end - 2], b.d[end - 1]);
      b.d[end - 2] = pair.greater;
      b.d[end - 1] = pair.lesser;
      left.rotate(end - 2, end - 1, pair.left);
      right.rotate(end - 2, end - 1, pair.right);
    }
    if (rows.size() <= 2) {
      end = rows.begin;
      continue;
    }
    // A bulge is chased towards the small end. Backwards, rows and columns change roles.
    if (rows.clipped_to(swept).size() <= 0) is_backwards = std::abs(b.d[rows.begin]) < std::abs(b.d[end - 1]);
    const Run run(b, rows, is_backwards);
    const auto shift = shift_for(run, roundoff, tolerance);
    if (!shift) continue;
    swept = rows;
    sweeps.add();
    SmallBasis& of_rows = is_backwards ? right : left;
    SmallBasis& of_cols = is_backwards ? left : right;
    *shift == 0 ? sweep_without_shift(run, of_rows, of_cols)
                : sweep_with_shift(run, *shift, of_rows, of_cols);
  }
}

}  // namespace

void diagonalise_tridiagonal(Diagonals t, double roundoff, SmallBasis& vectors) {
  const Index n = std::ssize(t.d);
  // Values converge at the run's beginning, which is the small end.
  const Run run(t, {0, n}, std::abs(t.d[n - 1]) < std::abs(t.d[0]));
  const auto is_negligible = [&](Index i) {
    return run.e(i) * run.e(i) <=
           roundoff * roundoff * std::abs(run.d(i)) * std::abs(run.d(i + 1)) + least_normal;
  };
  SweepCount sweeps(n);
  for (Index first = 0; first < run.last;) {
    Index end = first;
    while (end < run.last && !is_negligible(end)) ++end;
    if (end < run.last) run.e(end) = 0;
    if (end == first + 1) diagonalise_pair(t, std::min(run.at(first), run.at(end)), vectors);
    if (end <= first + 1) {
      first = end + 1;
      continue;
    }
    sweeps.add();
    sweep_tridiagonal(run, first, end, vectors);
  }
}

std::vector<Rotation> turn_bidiagonal(Diagonals b) {
  std::vector<Rotation> rotations;
  for (std::size_t i = 0; i < b.e.size(); ++i) {
    rotations.push_back(Rotation::clearing(b.d[i], std::exchange(b.e[i], 0), b.d[i]));
    if (i + 1 < b.d.size()) rotations.back().apply(b.e[i], b.d[i + 1]);
  }
  return rotations;
}

void diagonalise_bidiagonal(Diagonals b, double roundoff, SmallBasis& left, SmallBasis& right) {
  const Diagonals square{b.d, b.e.first(b.d.size() - 1)};
  // Turning it there and back empties the extra column.
  for (SmallBasis* basis : {&right, &left}) {
    if (b.e.size() < b.d.size()) break;
    Index index = 0;
    for (const Rotation& rotation : turn_bidiagonal(basis == &right ? b : square)) {
      basis->rotate(index, index + 1, rotation);
      ++index;
    }
  }
  diagonalise_square(square, roundoff, left, right);
  for (Index i = 0; i < std::ssize(b.d); ++i) {
    for (double& entry : right.column(i)) entry = b.d[i] < 0 ? -entry : entry;
    b.d[i] = std::abs(b.d[i]);
  }
}

}  // namespace hetero::detail
