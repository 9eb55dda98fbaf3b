#include "run/error_bound.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <limits>

namespace hetero::cli {
namespace {

// An addition errs by at most u times its result. The textbook bound takes each result to be as large as
// the sum of all |terms|, which hides a wrong element in a long f32 product whose terms cancel. This class
// finds how large a partial sum can really get. It follows 16 interleaved lanes, so that the answer holds
// for any blocking of k, and for vector units that add every 2nd, 4th, 8th or 16th term.
class TrackedSum {
 public:
  void add(std::int64_t position, double term) {
    Lane& lane = lanes_[position % lanes_.size()];
    lane.sum += term;
    lane.lowest = std::min(lane.lowest, lane.sum);
    lane.highest = std::max(lane.highest, lane.sum);
    magnitudes_ += std::abs(term);
    largest_term_ = std::max(largest_term_, std::abs(term));
  }

  [[nodiscard]] double sum() const {
    double total = 0;
    for (const Lane& lane : lanes_) total += lane.sum;
    return total;
  }

  [[nodiscard]] double largest_partial_sum() const {
    double total = 0;
    for (const Lane& lane : lanes_) total += lane.highest - lane.lowest;
    return total;
  }

  [[nodiscard]] double magnitudes() const { return magnitudes_; }

  // At least the root of the sum of squares, and safe from overflow.
  [[nodiscard]] double norm() const { return std::sqrt(magnitudes_) * std::sqrt(largest_term_); }

 private:
  struct Lane {
    double sum = 0;
    double lowest = 0;
    double highest = 0;
  };
  std::array<Lane, 16> lanes_{};
  double magnitudes_ = 0;
  double largest_term_ = 0;
};

// By Hoeffding's inequality, independent errors add up to more than this many times the root of their
// squared bounds with a probability below 1e-13.
constexpr double deviations = 8;

// Scaling by a complex alpha or beta, and adding the two, round this often at most.
constexpr double final_roundings = 8;

// Two factors, each rounded to 11 significant bits.
constexpr double tf32_term_error = 0x1p-10 + 0x1p-22;

// To nearest, with ties away from zero, as the devices do it.
double rounded_to_tf32(double value) {
  const auto bits = std::bit_cast<std::uint32_t>(static_cast<float>(value));
  return std::bit_cast<float>((bits + 0x1000) & ~0x1FFFU);
}

// How many roundings of one sum may all err in the same direction, as they do among equal terms. The library
// sums k in panels and then adds those up, so in single precision, where it matters, that is far less than k.
double aligned_roundings(const Product& product, double k) {
  constexpr double deepest_panel = 16384;
  constexpr double shallowest_panel = 256;
  constexpr double most = 0x1p17;  // a sum that is off by 1% is wrong, however long it is
  const double parts = is_complex(product.a.type) ? 2 : 1;
  if (product.is_random) return std::min(parts * k, deviations * std::sqrt(parts * k));
  if (is_double(product.a.type)) return parts * k;
  return std::min({parts * k, parts * (deepest_panel + k / shallowest_panel), most});
}

// What storing a finished sum of this size in C may add. f16's denormals are 2^-24 apart.
double storing_error(Type type, double size) {
  if (type == Type::f16) return std::max(0x1p-11 * size, 0x1p-25);
  return type == Type::bf16 ? 0x1p-8 * size : 0;
}

}  // namespace

Expectation expect_element(const Product& product, Precision precision, std::int64_t row, std::int64_t col) {
  const Type type = product.a.type;
  const std::int64_t k = product.alpha == 0.0 ? 0 : product.a.cols;
  std::array<TrackedSum, 4> parts;  // a kernel may keep the four real products of a complex one apart
  std::array<TrackedSum, 4> tf32_errors;
  const bool is_tf32 = precision == Precision::tf32 && !is_double(type) && !is_half(type);
  const auto add = [&](std::size_t part, std::int64_t l, double a, double b) {
    parts[part].add(l, a * b);
    if (is_tf32) tf32_errors[part].add(l, rounded_to_tf32(a) * rounded_to_tf32(b) - a * b);
  };
  for (std::int64_t l = 0; l < k; ++l) {
    const Scalar a = product.a.at(row, l);
    const Scalar b = product.b.at(l, col);
    add(0, l, a.real(), b.real());
    if (!is_complex(type)) continue;
    add(1, l, a.imag(), b.imag());
    add(2, l, a.real(), b.imag());
    add(3, l, a.imag(), b.real());
  }

  // For double precision, half of this is for the rounding of the sums above.
  const double u = is_double(type) ? 0x1p-52 : 0x1p-24;
  const double terms = static_cast<double>(k) * (is_complex(type) ? 2 : 1);
  const double additions = aligned_roundings(product, static_cast<double>(k));
  double sum_error = 0;
  for (std::size_t index = 0; index < parts.size(); ++index) {
    const TrackedSum& part = parts[index];
    sum_error += u * ((additions + final_roundings) * part.largest_partial_sum() + 2 * part.magnitudes());
    if (!is_tf32) continue;
    // Only some workers round their factors, so the errors of any stretches of k may be missing.
    const double likely =
        tf32_errors[index].largest_partial_sum() + tf32_term_error * deviations * part.norm();
    sum_error += std::min(tf32_term_error * part.magnitudes(), likely);
  }
  // A device may flush results below the normal range to zero.
  const double tiny =
      is_double(type) ? std::numeric_limits<double>::min() : std::numeric_limits<float>::min();
  const double underflow = (2 * terms + final_roundings) * tiny * std::max(1.0, std::abs(product.alpha));

  const Scalar sum(parts[0].sum() - parts[1].sum(), parts[2].sum() + parts[3].sum());
  const Scalar scaled_c = product.c ? product.beta * product.c->at(row, col) : 0;
  // Partial sums are added to beta * c one block of k at a time, which rounds at the size of beta * c.
  const double c_error = u * (additions + final_roundings) * std::abs(scaled_c);
  const Scalar value = product.alpha * sum + scaled_c;
  const double bound = std::abs(product.alpha) * sum_error + c_error + underflow;
  return {value, bound + storing_error(type, std::abs(value) + bound)};
}

}  // namespace hetero::cli
