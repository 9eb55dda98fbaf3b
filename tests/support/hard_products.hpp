// Products that emulation may get wrong, and a check of each entry against exact arithmetic.
#pragma once

#include <functional>

#include "support/contexts.hpp"
#include "support/exact.hpp"
#include "support/matrix.hpp"

namespace hetero::test {

template <class T>
constexpr const char* emulation_of = sizeof(RealOf<T>) == 8 ? "residue" : "split";

// Calls term(x, y) for each real term of one part of an entry of A * B.
template <class T, class Term>
void for_each_term(Matrix<T>& a, Matrix<T>& b, Index row, Index col, bool imaginary, Term term) {
  for (Index p = 0; p < a.view().cols(); ++p) {
    const std::complex<double> x = a(row, p);
    const std::complex<double> y = b(p, col);
    term(x.real(), imaginary ? y.imag() : y.real());
    if (!std::is_floating_point_v<T>) term(x.imag(), imaginary ? y.real() : -y.imag());
  }
}

struct Errors {
  double largest = 0;   // in units of u * |A||B|
  double of_bound = 0;  // the greatest part of what is allowed
};

// An entry of t terms may be off by sqrt(t - 1) units through conversion, and by two through its own
// rounding. With one term, it must be the nearest number.
template <class T>
Errors errors_of(Matrix<T>& a, Matrix<T>& b, Matrix<T>& c) {
  using Real = RealOf<T>;
  Errors errors;
  for (Index at = 0; at < c.view().rows() * c.view().cols() * (std::is_same_v<T, Real> ? 1 : 2); ++at) {
    const Index row = at % c.view().rows();
    const Index col = at / c.view().rows() % c.view().cols();
    const bool imaginary = at >= c.view().rows() * c.view().cols();
    const double found = imaginary ? std::imag(c(row, col)) : std::real(c(row, col));
    ExactSum error;
    double size = 0;
    double terms = 0;
    for_each_term(a, b, row, col, imaginary, [&](double x, double y) {
      error.add_product(x, y);
      size += std::abs(x * y);
      terms += x != 0 && y != 0 ? 1 : 0;
    });
    double units = HUGE_VAL;
    if (std::isfinite(found)) {
      error.add_product(found, -1);
      const double scaled = std::abs(error.value(std::numeric_limits<Real>::digits));
      units = scaled == 0 ? 0 : scaled / size;
    }
    errors.largest = std::max(errors.largest, units);
    errors.of_bound = std::max(errors.of_bound, units / (terms > 1 ? std::sqrt(terms - 1) + 2 : 1));
  }
  return errors;
}

struct HardProduct {
  // Element p of row i of A, or of column i of B.
  using Element = std::function<double(bool is_a, Index i, Index p)>;

  const char* name;
  Element element;
  std::array<double, 2> redone;  // at least, and at most
  bool is_exact = false;
  Index k = 600;
  Index side = 20;

  template <class T>
  [[nodiscard]] std::pair<Matrix<T>, Matrix<T>> operands() const {
    std::pair both{Matrix<T>(side + 1, k, 0), Matrix<T>(k, side, 0)};
    for (Index p = 0; p < k; ++p) {
      for (Index i = 0; i <= side; ++i) {
        both.first(i, p) = number<T>(element(true, i, p), element(true, i, p));
        if (i < side) both.second(p, i) = number<T>(element(false, i, p), element(false, i, p));
      }
    }
    return both;
  }

  // On the context's device.
  template <class T>
  testing::AssertionResult check(Context& context) const {
    auto [a, b] = operands<T>();
    Matrix<T> c(side + 1, side, 0);
    Report report;
    context.gemm(T(1), a.view(), b.view(), T(0), c.view(), {.report = &report, .split = Split::fixed(1)});
    const Errors errors = errors_of(a, b, c);
    auto failure = testing::AssertionFailure() << name << ", k = " << k << ": ";
    if (errors.of_bound > (is_exact ? 0 : 1)) return failure << "an error of " << errors.largest << " units";
    const WorkerReport& device = report.workers.at(1);
    if (device_did(report, 1) && device.method == emulation_of<T> && device.redone >= redone[0] &&
        device.redone <= redone[1])
      return testing::AssertionSuccess();
    return failure << to_json(report);
  }
};

// The same for the same two numbers, from 0 to 1.
inline double fraction_for(Index x, Index y = 0) {
  std::uint64_t bits = (x + 1) * 0x9e3779b97f4a7c15 + (y + 1) * 0xc2b2ae3d27d4eb4f;
  for (int round = 0; round < 2; ++round) bits = (bits ^ bits >> 31) * 0xd6e8feb86659fd93;
  return double(bits >> 11) * 0x1p-53;
}

inline std::function<double()> normal_numbers() {
  return [random = std::make_shared<std::mt19937_64>()] { return std::normal_distribution<>()(*random); };
}

template <class T>
std::vector<HardProduct> hard_products() {
  const bool by_residues = sizeof(RealOf<T>) == 8;
  const int range = std::numeric_limits<RealOf<T>>::max_exponent - 28;
  const auto normal = normal_numbers();
  const auto scale = [=](Index x, Index y, int most) {
    return std::ldexp(1.0, int(std::lround((2 * fraction_for(x, y) - 1) * most)));
  };
  constexpr std::array<double, 2> none{0, 0};
  constexpr std::array<double, 2> few{0, 0.008};
  constexpr std::array<double, 2> all{1, 1};
  const auto of_normal = [=](bool, Index, Index) { return normal(); };
  return {
      {"normal", of_normal, none},
      {"log-normal", [=](bool, Index, Index) { return normal() * std::exp(normal() / 2); }, few},
      {"widely log-normal", [=](bool, Index, Index) { return normal() * std::exp(9 * normal()); }, all},
      {"lines of any scale",
       [=](bool is_a, Index i, Index) { return normal() * scale(i, is_a ? 1 : 0, range / 2); }, none},
      {"A D times inv(D) B",
       [=](bool is_a, Index, Index p) { return normal() * std::pow(scale(p, 0, range), is_a ? 1 : -1); },
       all},
      {"the same with a narrower D",
       [=](bool is_a, Index, Index p) { return normal() * std::pow(scale(p, 0, 40), is_a ? 1 : -1); }, all},
      {"a large value that meets a zero",
       [=](bool is_a, Index, Index p) { return p > 0  ? normal()
                                               : is_a ? 1e11
                                                      : 0; }, all},
      {"one row like that",
       [=](bool is_a, Index i, Index p) { return p > 0            ? normal()
                                                 : is_a && i == 7 ? 1e11
                                                                  : 0; },
       {0.003, 0.005},
       false,
       100,
       255},
      // Each term is followed by nearly its negative.
      {"cancellation",
       [=](bool is_a, Index i, Index p) {
         const double value = fraction_for(2 * i + (is_a ? 1 : 0), p / 2) + 0.5;
         return is_a && p % 2 == 1 ? -value * (1 + 1e-6 * normal()) : value;
       },
       none},
      {"sparse",
       [=](bool is_a, Index i, Index p) {
         return fraction_for(2 * i + (is_a ? 1 : 0), p) < 0.02 ? normal() : 0;
       },
       all},
      {"complementary zeros", [=](bool is_a, Index, Index p) { return is_a == (p % 2 == 0) ? normal() : 0; },
       by_residues ? all : std::array{0.0, 1.0}, true},
      {"bands that meet in one term",
       [=](bool is_a, Index i, Index p) {
         if (p == 300) return is_a ? 0.1 + fraction_for(i) / 50 : 1 + fraction_for(i, 1);
         return is_a == (p < 300) ? 1.0 : 0;
       },
       all},
      // A matrix unit takes the second term to be 2^10 times its size, and so drops the third.
      {"a value that is a denormal half",
       [](bool is_a, Index, Index p) {
         return (is_a ? std::array{1.0, 0x1p-38, 0x3p-27} : std::array{0.0, 1.0, 0x5p-30}).at(p);
       },
       by_residues ? none : all, true, 3},
      {"lines of zeros", [=](bool, Index i, Index) { return i % 3 == 0 ? 0 : normal(); }, none},
      {"a permutation",
       [=](bool is_a, Index i, Index p) { return !is_a            ? normal()
                                                 : p == 7 * i + 3 ? 1
                                                                  : 0; }, all,
       std::is_floating_point_v<T>},
      {"small integers", [=](bool, Index, Index) { return std::round(9 * normal()); }, none, true},
      {"one term", of_normal, by_residues && std::is_floating_point_v<T> ? none : std::array{0.0, 1.0}, false,
       1},
      {"two terms", of_normal, by_residues ? std::array{0.0, 1.0} : all, false, 2},
      {"a few terms", of_normal, by_residues ? few : all, false, 31},
  };
}

}  // namespace hetero::test
