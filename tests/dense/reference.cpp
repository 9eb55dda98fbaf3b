#include "dense/reference.hpp"

#include <list>

#include "platform/environment.hpp"

namespace hetero::test {

Values::Values(Index row_count, Index col_count, const std::function<Number(Index, Index)>& entry)
    : rows(row_count), cols(col_count), entries(rows * cols) {
  for (Index at = 0; at < rows * cols; ++at) entries[at] = entry(at % rows, at / rows);
}

Values operator*(const Values& a, const Values& b) {
  Values product(a.rows, b.cols, [](Index, Index) { return 0; });
  for (Index col = 0; col < b.cols; ++col) {
    for (Index p = 0; p < a.cols; ++p) {
      const Number y = b(p, col);
      for (Index row = 0; row < a.rows && y != 0.0; ++row) {
        const Number x = a(row, p);
        product(row, col) +=
            Number(x.real() * y.real() - x.imag() * y.imag(), x.real() * y.imag() + x.imag() * y.real());
      }
    }
  }
  return product;
}

Values operator*(Number factor, const Values& a) {
  return {a.rows, a.cols, [&](Index row, Index col) { return factor * a(row, col); }};
}

Values operator+(const Values& a, const Values& b) {
  return {a.rows, a.cols, [&](Index row, Index col) { return a(row, col) + b(row, col); }};
}

Values transpose(const Values& a, bool conjugate) {
  return {a.cols, a.rows, [&](Index i, Index j) { return conjugate ? std::conj(a(j, i)) : a(j, i); }};
}

Values identity(Index n) {
  return {n, n, [](Index row, Index col) { return row == col ? 1 : 0; }};
}

double norm(const Values& a) {
  double most = 0;
  for (Index col = 0; col < a.cols; ++col) {
    double sum = 0;
    for (Index row = 0; row < a.rows; ++row) sum += std::abs(a(row, col));
    if (std::isnan(sum)) return sum;
    most = std::max(most, sum);
  }
  return most;
}

Values triangle(Uplo uplo, const Values& a, Number other) {
  return {a.rows, a.cols,
          [&](Index row, Index col) { return lies_in(uplo, row, col) ? a(row, col) : other; }};
}

testing::AssertionResult equal(const Values& found, const Values& expected) {
  for (Index at = 0; at < std::ssize(found.entries); ++at) {
    const Number x = found.entries[at];
    const Number y = expected.entries.at(at);
    if (x == y || (std::isnan(x.real()) && std::isnan(y.real()))) continue;
    return testing::AssertionFailure() << "(" << at % found.rows << ", " << at / found.rows << ") of "
                                       << found.rows << " x " << found.cols << " is " << x << ", not " << y;
  }
  return testing::AssertionSuccess();
}

// Floats hold them exactly.
Values Dice::fractions(Index rows, Index cols) {
  const auto fraction = [this] { return double(below(1 << 21)) * 0x1p-20 - 1; };
  return {rows, cols, [&](Index, Index) { return Number{fraction(), complex_ ? fraction() : 0}; }};
}

std::vector<Way> all_ways() {
  static std::list<Context> contexts;
  static const std::vector<Way> ways = [] {
    std::vector<Way> found;
    for (const detail::CpuKernel* kernel : detail::usable_cpu_kernels()) {
      detail::cpu_kernel_under_test = kernel;
      contexts.push_back(context_with("devices=none threads=3"));
      found.push_back({kernel->name, &contexts.back(), Split::automatic(), 300});
    }
    static detail::CpuKernel for_mixed_cores = *detail::usable_cpu_kernels().front();
    for_mixed_cores.core_speed_ratio = 4;
    detail::cpu_kernel_under_test = &for_mixed_cores;
    contexts.push_back(context_with("devices=none threads=2"));
    found.push_back({"big and little cores", &contexts.back(), Split::automatic(), 200});
    detail::cpu_kernel_under_test = nullptr;
    found.push_back({"split=0.5", &device_context(), Split::fixed(0.5), 120});
    if (detail::environment_variable("HETERO_TEST_NO_RESIDENT_CALLS")) return found;
    found.push_back({"split=1", &device_context(), Split::fixed(1), 150, 1});
    // Every result is checked, larger ones do not fit, and tf32 must not apply.
    contexts.push_back(context_with("devices=0 device_memory=1M check=on precision=tf32"));
    found.push_back({"split=1 in 1M", &contexts.back(), Split::fixed(1), 70});
    return found;
  }();
  return ways;
}

TEST(Reference, TellsAWrongResult) {
  const Values right = identity(3);
  Values wrong = right;
  wrong(2, 1) = not_set;
  EXPECT_FALSE(equal(wrong, right));
  EXPECT_FALSE(equal(Number(0, 1) * right, right));
  EXPECT_FALSE(norm(wrong) < 1e9);
}

}  // namespace hetero::test
