// What each system's side of lib/platform must do.
#include <gtest/gtest.h>

#include <algorithm>
#include <vector>

#include "core/waiting.hpp"
#include "platform/cores.hpp"
#include "platform/environment.hpp"
#include "platform/memory.hpp"
#include "platform/private_file.hpp"
#include "platform/process.hpp"
#include "platform/thread.hpp"
#include "support/temporary_folder.hpp"

namespace hetero::test {
namespace {

TEST(Platform, CountsCoresAndMemory) {
  EXPECT_GE(detail::allowed_cores(), 1);
  EXPECT_LE(detail::allowed_cores(), int(std::thread::hardware_concurrency()));
  EXPECT_GT(detail::available_memory(), 1e7);
  EXPECT_GT(detail::peak_memory(), 1e6);
  EXPECT_FALSE(detail::is_exiting() || detail::drivers_were_lost());
}

TEST(Platform, TheEnvironmentHoldsAnyScript) {
  detail::set_environment_variable("HETERO_TEST", "缓存 кэш");
  EXPECT_EQ(detail::environment_variable("HETERO_TEST"), "缓存 кэш");
  detail::set_environment_variable("HETERO_TEST", std::nullopt);
  EXPECT_EQ(detail::environment_variable("HETERO_TEST"), std::nullopt);
}

TEST(Platform, TheFolderLockLosesNoUpdate) {
  const TemporaryFolder temporary;
  const auto file = temporary.path() / u8"用户" / u8"缓存" / "count";
  const auto append = [&] {
    for (int round = 0; round < 20; ++round) {
      const detail::FolderLock lock(file.parent_path());
      EXPECT_TRUE(detail::write_private_file(file, detail::read_private_file(file).value_or("") + "\n"));
    }
  };
  detail::Thread other(append);
  append();
  other.join();
  EXPECT_EQ(detail::read_private_file(file), std::string(40, '\n'));
}

// The quickest of many, since a busy machine delays any of them.
TEST(Platform, AShortWaitNeitherSpinsNorLastsATick) {
  constexpr double asked = 200e-6;
  detail::EventCount events;
  std::vector<double> times;
  for (int round = 0; round < 100; ++round) {
    const double start = detail::now();
    events.wait(events.count(), asked);
    times.push_back(detail::now() - start);
  }
  std::ranges::sort(times);
  EXPECT_GT(times[times.size() / 2], 0.9 * asked);
  EXPECT_LT(times.front(), 2e-3);
}

TEST(Platform, AnEventEndsEveryWait) {
  detail::EventCount events;
  const double start = detail::now();
  detail::Thread first([&] { events.wait(0, 60); });
  detail::Thread second([&] { events.wait(0, 60); });
  std::this_thread::sleep_for(std::chrono::milliseconds(50));
  events.notify();
  first.join();
  second.join();
  EXPECT_LT(detail::now() - start, 30);
}

}  // namespace

}  // namespace hetero::test
