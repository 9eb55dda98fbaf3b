// How a device's kernel is chosen and proved, without a device.
#include <gmock/gmock.h>

#include <bit>

#include "ops/gemm/exact_product.hpp"
#include "ops/gemm/gemm_program.hpp"
#include "support/contexts.hpp"
#include "support/matrix.hpp"

namespace hetero::test {
namespace {

std::string kernel_for(int capability, Type type, double units_gflops, std::size_t first_that_works = 0) {
  const detail::Traits card{
      .info = {}, .largest_group = 1024, .local_bytes = 48 << 10, .nvidia_capability = capability};
  const auto specs = detail::default_specs(card, {type});
  const auto chosen = detail::choose_spec(
      specs, 0, [&](std::size_t place) { return place >= first_that_works; },
      [&](std::size_t place) { return specs[place].name == "matrix-unit" ? units_gflops : 1000; });
  return chosen ? specs[*chosen].name + " " + std::to_string(specs[*chosen]["BLOCK_M"]) : "none";
}

TEST(KernelChoice, GoesByTimingAndNotByCapability) {
  for (const int capability : {80, 90, 100}) {
    EXPECT_EQ(kernel_for(capability, Type::f32, 1000.0 / 44), "portable 128");
    // Anywhere near a draw, the choice stays the same.
    for (const double gflops : {600, 1000, 1200, 2500})
      EXPECT_EQ(kernel_for(capability, Type::f32, gflops), "matrix-unit 128");
  }
  EXPECT_EQ(kernel_for(80, Type::f64, 2000, 2), "matrix-unit 64");
  EXPECT_EQ(kernel_for(75, Type::f64, 2000), "portable 64");
  EXPECT_EQ(kernel_for(90, Type::f64, 2000, 99), "none");
}

TEST(KernelChoice, MatrixUnitsRemainWhereLessThan48KiBAreGranted) {
  for (const int capability : {75, 80, 86, 89, 120}) {
    const detail::Traits card{
        .info = {}, .largest_group = 1024, .local_bytes = 48 << 10, .nvidia_capability = capability};
    for (const detail::Arithmetic& arithmetic : {detail::Arithmetic{Type::f16},
                                                 {Type::f32, Precision::tf32},
                                                 {Type::f64, Precision::strict, true},
                                                 {Type::f64}}) {
      const auto specs = detail::default_specs(card, arithmetic);
      if (!specs.front().uses_matrix_units()) continue;
      const Index word = specs.front().word(arithmetic).bytes;
      const auto fits = [&](const detail::KernelSpec& spec) {
        return spec["STAGES"] * spec["DEPTH"] * (spec["BLOCK_M"] + spec["BLOCK_N"]) * word <= 40 << 10;
      };
      const detail::KernelSpec& chosen = *std::ranges::find_if(specs, fits);
      EXPECT_TRUE(chosen.uses_matrix_units()) << capability;
      EXPECT_EQ(chosen["BLOCK_M"], word == 4 ? 128 : 64) << capability;
    }
  }
}

TEST(Verdict, VouchesForLikeLaunchesUntilTheKernelsChange) {
  const TemporaryFolder cache;
  const auto stored = [&](const char* candidates) {
    return detail::Verdict(cache.path(), "GPU", "f32", candidates);
  };
  detail::Verdict verdict = stored("old");
  verdict.settle_on(1, true);
  verdict.trust({16, 16, 1000});
  verdict.save();
  EXPECT_TRUE(stored("old").trusts({16, 4, 500}));
  EXPECT_FALSE(stored("old").trusts({16, 16, 1001}));
  EXPECT_FALSE(stored("old").trusts({1, 16, 1000}));
  EXPECT_FALSE(stored("new").trusts({16, 16, 1000}));
  verdict.reject();
  verdict.save();
  EXPECT_EQ(stored("old").kernel(), 2U);
  EXPECT_FALSE(stored("old").trusts({16, 16, 1000}));
}

template <class T>
class SelfTest : public testing::Test {};
TYPED_TEST_SUITE(SelfTest, AllTypes);

TYPED_TEST(SelfTest, NoticesALostLowBitAnywhere) {
  using T = TypeParam;
  using Bits = std::conditional_t<sizeof(RealOf<T>) == 4, std::uint32_t, std::uint64_t>;
  constexpr Index side = 9;
  constexpr Index depth = 16389;
  const detail::ExactProduct product(type_of<T>, {side, side, depth},
                                     detail::Arithmetic{type_of<T>}.method().exact);
  const auto check_after_losing_bits_of = [&](int matrix) {
    std::array<std::vector<T>, 3> values{{{}, {}, std::vector<T>(side * side)}};
    const auto spoil = [&](int index) {
      auto* reals = reinterpret_cast<RealOf<T>*>(values[index].data());
      for (std::size_t i = 0; index == matrix && i < values[index].size() * sizeof(T) / sizeof(Bits); ++i)
        reals[i] = std::bit_cast<RealOf<T>>(std::bit_cast<Bits>(reals[i]) & ~Bits{1});
    };
    for (const auto axis : {detail::row_axis, detail::col_axis}) {
      const T* first = reinterpret_cast<const T*>(product.operand(axis));
      values[axis].assign(first, first + side * depth);
      spoil(axis);
    }
    reference_gemm(T(1), col_major(values[0].data(), side, depth),
                   col_major(values[1].data(), side, depth).adjoint(), T(0),
                   col_major(values[2].data(), side, side));
    spoil(2);
    product.check(reinterpret_cast<const std::byte*>(values[2].data()), side);
  };
  EXPECT_NO_THROW(check_after_losing_bits_of(-1));
  for (const int matrix : {0, 1, 2}) EXPECT_THROW(check_after_losing_bits_of(matrix), detail::WrongResult);
}

}  // namespace
}  // namespace hetero::test
