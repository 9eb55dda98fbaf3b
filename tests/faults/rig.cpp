#include "faults/rig.hpp"

#include <iostream>

#include "executor/settings.hpp"

namespace hetero::test {
namespace {

std::atomic<double> clock_time{0};
std::atomic<bool> impatient{false};

double read_clock() {
  if (impatient && mock::is_stuck()) clock_time += 0.05;
  return clock_time;
}

class MockInstalled : public testing::Environment {
  void SetUp() override {
    // The other style only forks, and the child would inherit a started driver.
    GTEST_FLAG_SET(death_test_style, "threadsafe");
    detail::clock_of_new_settings = read_clock;
    static const TemporaryFolder vendors;
    mock::install(vendors.path(), pocl_library());
  }
};

[[maybe_unused]] const auto* const mock_installed = testing::AddGlobalTestEnvironment(new MockInstalled);

}  // namespace

void advance_clock(double seconds) { clock_time += seconds; }

Impatience::Impatience() { impatient = true; }
Impatience::~Impatience() { impatient = false; }

AddressSpaceLimit::AddressSpaceLimit(int resource, std::size_t spare_bytes) : resource_(resource) {
  std::array<std::size_t, 6> pages{};
  for (std::ifstream statm("/proc/self/statm"); std::size_t & each : pages) statm >> each;
  getrlimit(resource, &before_);
  const rlimit limit{(resource == RLIMIT_AS ? pages.front() : pages.back()) * getpagesize() + spare_bytes,
                     before_.rlim_max};
  EXPECT_EQ(setrlimit(resource, &limit), 0);
}

void use_drivers(const std::vector<std::string>& libraries) {
  static const TemporaryFolder vendors;
  for (std::size_t i = 0; i < libraries.size(); ++i)
    std::ofstream(vendors.path() / (std::to_string(i) + ".icd")) << libraries[i] << '\n';
  setenv("OCL_ICD_VENDORS", (vendors.path() / "").c_str(), 1);
}

void exit_with_verdict() {
  const testing::TestResult& result = *testing::UnitTest::GetInstance()->current_test_info()->result();
  for (int i = 0; i < result.total_part_count(); ++i) std::cerr << result.GetTestPartResult(i);
  std::exit(result.Failed() ? 1 : 0);
}

}  // namespace hetero::test
