#include <gtest/gtest.h>

#include "platform/cores.hpp"
#include "platform/private_file.hpp"
#include "platform/windows/limits.hpp"
#include "platform/windows/win32.hpp"
#include "support/temporary_folder.hpp"
// It needs windows.h first.
#include <sddl.h>

namespace hetero::test {
namespace {

TEST(Cores, AllProcessorGroupsCountUnlessAMaskOrACapLimitsThem) {
  using detail::cores_within;
  EXPECT_EQ(cores_within({.in_all_groups = 192, .in_own_group = 64, .in_affinity = 64}), 192);
  EXPECT_EQ(cores_within({.in_all_groups = 192, .in_own_group = 0, .in_affinity = 0}), 192);
  EXPECT_EQ(cores_within({.in_all_groups = 192, .in_own_group = 64, .in_affinity = 6}), 6);
  EXPECT_EQ(cores_within({.in_all_groups = 16, .in_own_group = 16, .in_affinity = 16, .rate_cap = 2000}), 4);
}

TEST(Cores, TheAffinityOfTheProcessCounts) {
  DWORD_PTR mask = 0;
  DWORD_PTR group = 0;
  ASSERT_TRUE(GetProcessAffinityMask(GetCurrentProcess(), &mask, &group));
  ASSERT_TRUE(SetProcessAffinityMask(GetCurrentProcess(), mask & ~(mask - 1)));
  EXPECT_EQ(detail::allowed_cores(), 1);
  SetProcessAffinityMask(GetCurrentProcess(), mask);
}

TEST(Timer, IsDueOneStepAfterTheWait) {
  EXPECT_EQ(detail::due_after(std::chrono::microseconds(200)).QuadPart, -2001);
  EXPECT_EQ(detail::due_after({}).QuadPart, -1);
}

TEST(PrivateFile, IsIgnoredOnceOthersMayWriteIt) {
  const TemporaryFolder folder;
  const auto file = folder.path() / "kernel";
  ASSERT_TRUE(detail::write_private_file(file, "code"));
  ASSERT_EQ(detail::read_private_file(file), "code");
  PSECURITY_DESCRIPTOR everyone = nullptr;
  ASSERT_TRUE(ConvertStringSecurityDescriptorToSecurityDescriptorW(L"D:(A;;FA;;;WD)", SDDL_REVISION_1,
                                                                   &everyone, nullptr));
  ASSERT_TRUE(SetFileSecurityW(file.c_str(), DACL_SECURITY_INFORMATION, everyone));
  LocalFree(everyone);
  EXPECT_EQ(detail::read_private_file(file), std::nullopt);
}

}  // namespace

}  // namespace hetero::test
