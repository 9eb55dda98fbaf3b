// Plain complex matrices in double precision, in which the routines' definitions are written out.
#pragma once

#include <functional>

#include "cpu/instruction_set.hpp"
#include "support/contexts.hpp"
#include "support/matrix.hpp"

namespace hetero::test {

using Number = std::complex<double>;
inline const Number not_set{std::numeric_limits<double>::quiet_NaN(),
                            std::numeric_limits<double>::quiet_NaN()};

struct Values {
  Values(Index row_count, Index col_count, const std::function<Number(Index, Index)>& entry);

  Number& operator()(Index row, Index col) { return entries[row + col * rows]; }
  Number operator()(Index row, Index col) const { return entries[row + col * rows]; }

  Index rows;
  Index cols;
  std::vector<Number> entries;
};

Values operator*(const Values& a, const Values& b);
Values operator*(Number factor, const Values& a);
Values operator+(const Values& a, const Values& b);
Values transpose(const Values& a, bool conjugate);
Values identity(Index n);
// The largest sum of a column's magnitudes; NaN if there is one.
double norm(const Values& a);

inline bool lies_in(Uplo uplo, Index row, Index col) { return uplo == Uplo::lower ? row >= col : row <= col; }
// With `other` in the other triangle.
Values triangle(Uplo uplo, const Values& a, Number other);

inline Values part(const Values& a, Index rows, Index cols) { return {rows, cols, std::cref(a)}; }

// NaN matches NaN.
testing::AssertionResult equal(const Values& found, const Values& expected);

// Draws a test's sizes, options and entries.
class Dice {
 public:
  Dice(unsigned seed, bool complex) : random_(seed), complex_(complex) {}

  Index below(Index bound) { return Index(random_() % bound); }
  template <class Option>
  Option option() {
    return Option(below(2));
  }
  Number whole() { return {double(below(7) - 3), complex_ ? double(below(7) - 3) : 0}; }
  Values wholes(Index rows, Index cols) {
    return {rows, cols, [this](Index, Index) { return whole(); }};
  }
  Values fractions(Index rows, Index cols);
  // Dividing by one of these is exact.
  Number divisor() { return std::array<Number, 4>{1, -2, 4, complex_ ? Number(0, 2) : -1}[below(4)]; }

 private:
  std::mt19937 random_;
  bool complex_;
};

// Values in the caller's memory, with a random layout and gap, and perhaps conjugated.
template <class T>
class Stored {
 public:
  Stored(const Values& values, Dice& dice)
      : matrix_(values.rows, values.cols, 0, dice.option<Layout>(), dice.below(3)),
        conjugated_(dice.below(3) == 0) {
    assign(values);
  }

  void assign(const Values& values) {
    const MatrixView<T> all = view();
    for (Index col = 0; col < values.cols; ++col) {
      for (Index row = 0; row < values.rows; ++row) {
        const Number value = values(row, col);
        stored_at(all, row, col) = number<T>(value.real(), conjugated_ ? -value.imag() : value.imag());
      }
    }
  }

  MatrixView<T> view() { return conjugated_ ? matrix_.view().adjoint().transposed() : matrix_.view(); }

  // Requires that the gaps still hold their NaN.
  Values values() {
    const MatrixView<T> all = view();
    const Index length = all.layout() == Layout::col_major ? all.rows() : all.cols();
    for (Index at = 0; at < std::ssize(matrix_.storage()); ++at) {
      if (at % all.ld() >= length && !std::isnan(std::real(matrix_.storage()[at])))
        ADD_FAILURE() << "a gap was written";
    }
    return {all.rows(), all.cols(), [&](Index row, Index col) { return value_at(all, row, col); }};
  }

 private:
  Matrix<T> matrix_;
  bool conjugated_;
};

// One way of running a routine.
struct Way {
  std::string name;
  Context* context;
  Split split;
  Index largest;              // a size at which it works in several blocks
  double least_share = 0.25;  // of the device in some trial, if it uses one

  [[nodiscard]] bool uses_device() const { return split.device_share() > 0.0; }
};

// On three threads with each CPU kernel, split with a device, and on that device alone. Under an emulator,
// where its kernels take minutes to build, HETERO_TEST_NO_RESIDENT_CALLS leaves out the last.
std::vector<Way> all_ways();

template <class T>
class InEachWay : public testing::Test {
 protected:
  // A residual in units of what rounding allows. LAPACK's testers accept up to 30.
  static double ratio(const Values& found, const Values& expected, Index n, double scale) {
    const double error = norm(found + -1 * expected);
    return error == 0 ? 0 : error / scale / (double(n) * std::numeric_limits<RealOf<T>>::epsilon() / 2);
  }

  // Calls check(context, options, dice, largest size) with different dice. A device must work in some trial.
  void try_out(int trials, const std::function<void(Context&, const CallOptions&, Dice&, Index)>& check) {
    unsigned seed = 0;
    for (const Way& way : all_ways()) {
      double device_share = 0;
      for (int trial = 0; trial < (way.uses_device() ? 4 * trials : trials) && !HasFailure(); ++trial) {
        SCOPED_TRACE(way.name + ", seed " + std::to_string(++seed));
        Dice dice(seed, !std::is_floating_point_v<T>);
        Report report;
        check(*way.context, {.report = &report, .split = way.split}, dice, trial % 2 == 0 ? way.largest : 12);
        for (const WorkerReport& worker : report.workers) EXPECT_EQ(worker.failure, std::nullopt);
        if (report.workers.size() > 1) device_share = std::max(device_share, report.workers[1].share);
      }
      EXPECT_EQ(device_share >= way.least_share * (way.least_share < 1 ? part_in_products : 1),
                way.uses_device())
          << way.name;
    }
  }

  double part_in_products = 1;  // of a routine's work, which is all that a split shares out
};

}  // namespace hetero::test
