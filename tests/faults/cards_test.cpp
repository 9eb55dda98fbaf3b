// The cards and drivers that users have: one GPU under two platforms, devices that are no GPU, and slow ones.
#include "faults/rig.hpp"
#include "ops/gemm/gemm_program.hpp"
#include "support/devices.hpp"

namespace hetero::test {
namespace {

using mock::AddressBy;
using mock::DeviceSpec;
using testing::ElementsAre;

constexpr unsigned amd = 0x1002;
constexpr unsigned intel = 0x8086;
constexpr unsigned nvidia = 0x10de;

class Cards : public OnMock {
 protected:
  static std::vector<std::string> names_found() {
    std::vector<std::string> names;
    for (const DeviceInfo& device : list_devices()) names.push_back(device.name);
    return names;
  }

  static DeviceSpec gpu(const char* name, Platform platform, unsigned vendor, char address = 0,
                        AddressBy by = AddressBy::khronos) {
    return {.name = name,
            .platform = platform,
            .claims_gpu = true,
            .vendor = vendor,
            .pci_address = address,
            .address_by = by};
  }
};

TEST_F(Cards, OneGpuUnderTwoPlatformsIsListedOnce) {
  const auto twice = [](std::array<char, 2> first, std::array<char, 2> second) {
    mock::offer({{.name = "first", .claims_gpu = true, .uuid = first[0], .pci_address = first[1]},
                 {.name = "second",
                  .platform = Platform::second,
                  .claims_gpu = true,
                  .uuid = second[0],
                  .pci_address = second[1]}});
    return names_found();
  };
  EXPECT_THAT(twice({1, 0}, {1, 0}), ElementsAre("first"));
  EXPECT_THAT(twice({0, 7}, {0, 7}), ElementsAre("first"));
  EXPECT_THAT(twice({1, 7}, {0, 7}), ElementsAre("first"));
  EXPECT_THAT(twice({0, 7}, {1, 7}), ElementsAre("first"));
  // Two drivers may each make up a UUID for the same card.
  EXPECT_THAT(twice({1, 7}, {2, 7}), ElementsAre("first"));
  EXPECT_THAT(twice({1, 7}, {2, 8}), ElementsAre("first", "second"));
  EXPECT_THAT(twice({0, 0}, {0, 0}), ElementsAre("first", "second"));
}

TEST_F(Cards, AVendorsOwnQueryGivesTheAddress) {
  for (const auto& [vendor, by] : {std::pair{amd, AddressBy::amd}, {nvidia, AddressBy::nvidia}}) {
    mock::offer({gpu("own", Platform::first, vendor, 7, by), gpu("twin", Platform::second, vendor, 7, by),
                 gpu("mesa's twin", Platform::named_rusticl, vendor, 7),
                 gpu("other", Platform::named_rusticl, vendor, 8)});
    EXPECT_THAT(names_found(), ElementsAre("own", "other"));
  }
}

TEST_F(Cards, ADriverForManyVendorsGivesWayToTheVendorsOwn) {
  mock::offer({gpu("own", Platform::first, nvidia, 7), gpu("twin", Platform::named_on12, nvidia),
               gpu("no other driver", Platform::named_on12, intel)});
  EXPECT_THAT(names_found(), ElementsAre("own", "no other driver"));
  // These are listed before the better driver.
  mock::offer({gpu("clover", Platform::named_clover, amd), gpu("rusticl", Platform::named_rusticl, amd, 7)});
  EXPECT_THAT(names_found(), ElementsAre("rusticl"));
  mock::offer({gpu("pocl", Platform::named_pocl, nvidia, 7), gpu("own", Platform::integrated, nvidia, 7)});
  EXPECT_THAT(names_found(), ElementsAre("own"));
}

TEST_F(Cards, WhatIsNoGpuWorksOnlyWhenItIsNamed) {
  DeviceSpec npu = gpu("npu", Platform::named_on12, intel);
  npu.has_images = false;
  for (DeviceSpec device :
       {DeviceSpec{.claims_accelerator = true}, npu, gpu("software", Platform::named_on12, 0x1414)}) {
    device.largest_group = 16;
    mock::offer({device});
    Product<float> product(40, 40, 8);
    for (const std::string devices : {"auto", "0", "all"}) {
      Context context = context_with("devices=" + devices);
      context.prepare(Type::f32);
      EXPECT_TRUE(product.run(context, devices == "auto" ? CallOptions{} : half_each));
      EXPECT_TRUE(devices == "auto" ? product.report.workers.size() == 1
                                    : bool(device_did(product.report, 0.4)))
          << device.name << ", " << devices;
    }
  }
}

TEST_F(Cards, AKernelThatSpillsItsRegistersGivesWayOnce) {
  const TemporaryFolder cache;
  const auto block_with = [&](const char* slow_options, const std::filesystem::path& folder) {
    mock::offer({{.claims_gpu = true, .slow_options = slow_options}});
    const detail::Connection connection(all_devices().at(0),
                                        {.cache = folder, .memory_cap = {}, .emulation = Emulation::off});
    return build_best_kernels(connection, {Type::f32})->direct.kernels->spec()["BLOCK_M"];
  };
  EXPECT_EQ(block_with("BLOCK_M=128", cache.path()), 32);
  EXPECT_EQ(block_with("BLOCK_M=32", cache.path()), 32) << "they were timed again";
  EXPECT_EQ(block_with("BLOCK_M=32", {}), 128);
}

TEST_F(Cards, OneWithLooseFloatsSaysSoAndStillSolves) {
  mock::offer({{.name = "exact"}, {.name = "loose", .has_exact_floats = false}});
  EXPECT_TRUE(float_support(0).keeps_denormals && float_support(0).rounds_division);
  EXPECT_FALSE(float_support(1).keeps_denormals || float_support(1).rounds_division);
  EXPECT_THAT(error_from([] { float_support(2); }), StartsWith("device_not_found"));
  const std::array a{2.0F, 1.0F, 0.0F, 4.0F};
  std::array b{2.0F, 9.0F};
  Report report;
  context_with("devices=1 split=1")
      .trsm(Side::left, Uplo::lower, Diag::non_unit, 1, col_major(a.data(), 2, 2), col_major(b.data(), 2, 1),
            {.report = &report});
  EXPECT_THAT(b, ElementsAre(1, 2));
  EXPECT_TRUE(device_did(report, 1));
  EXPECT_EQ(mock::tally().refusals, 0);
}

TEST_F(Cards, TheStandInHoldsBackNativeDoublesAlone) {
  mock::offer({{.double_flops = 1e10}});
  Context context = context_with("devices=0");
  const auto slowed_in = [&](auto product) {
    EXPECT_TRUE(product.run(context, all_on_device));
    mock::take_tally();  // of the self-tests
    EXPECT_TRUE(product.run(context, all_on_device));
    EXPECT_TRUE(device_did(product.report, 1));
    return mock::tally().slowed_flops;
  };
  EXPECT_EQ(slowed_in(Product<double>(256, 128, 64)), 2.0 * 256 * 128 * 64);
  EXPECT_EQ(slowed_in(Product<float>(256, 128, 64)), 0);
}

}  // namespace
}  // namespace hetero::test
