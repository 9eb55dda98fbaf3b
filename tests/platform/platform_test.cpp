// What each system's side of lib/platform must do.
#include <gtest/gtest.h>

#include <algorithm>
#include <vector>

#include "core/waiting.hpp"
#include "platform/cores.hpp"
#include "platform/environment.hpp"
#include "platform/folder_lock.hpp"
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
      EXPECT_TRUE(lock.is_held());
      EXPECT_TRUE(detail::write_private_file(file, detail::read_private_file(file).value_or("") + "\n"));
    }
  };
  detail::Thread other(append);
  append();
  other.join();
  EXPECT_EQ(detail::read_private_file(file), std::string(40, '\n'));
}

// Time is counted in looks at the lock. A bare SystemLock stands for another process.
class WaitForTheFolder : public testing::Test {
 protected:
  static constexpr int patience = detail::FolderLock::patience;

  TemporaryFolder folder;
  int looks = 0;
};

TEST_F(WaitForTheFolder, EndsWithoutTheLockIfItsHolderIsSuspended) {
  detail::SystemLock other(folder.path());
  ASSERT_TRUE(other.try_lock());
  EXPECT_FALSE(detail::FolderLock(folder.path(), [&] { ++looks; }).is_held());
  EXPECT_EQ(looks, patience);
  EXPECT_FALSE(detail::SystemLock(folder.path()).try_lock()) << "giving up must not unlock it";
}

TEST_F(WaitForTheFolder, GoesOnWhileOtherProcessesUpdateIt) {
  std::optional<detail::SystemLock> others(folder.path());
  ASSERT_TRUE(others->try_lock());
  const auto update = [&] {
    // A file system's clock moves in steps.
    const auto before = std::filesystem::last_write_time(folder.path());
    while (std::filesystem::last_write_time(folder.path()) == before)
      ASSERT_TRUE(detail::write_private_file(folder.path() / "file", "news"));
  };
  const detail::FolderLock lock(folder.path(), [&] {
    if (++looks == patience - 1) update();
    if (looks == patience + 10) others.reset();
  });
  EXPECT_TRUE(lock.is_held());
  EXPECT_EQ(looks, patience + 10);
}

TEST_F(WaitForTheFolder, GoesOnWhileAThreadOfThisProcessHasIt) {
  std::optional<detail::FolderLock> slow(folder.path());
  const detail::FolderLock lock(folder.path(), [&] {
    if (++looks == patience + 10) slow.reset();
  });
  EXPECT_TRUE(lock.is_held());
  EXPECT_EQ(looks, patience + 10);
}

// Load can only make a wait longer. That it is no longer than asked is tested on what the system is told.
TEST(Platform, AShortWaitDoesNotSpin) {
  constexpr double asked = 200e-6;
  EXPECT_EQ(detail::as_duration(asked), std::chrono::microseconds(200));
  detail::EventCount events;
  std::vector<double> times;
  for (int round = 0; round < 100; ++round) {
    const double start = detail::now();
    events.wait(events.count(), asked);
    times.push_back(detail::now() - start);
  }
  std::ranges::sort(times);
  EXPECT_GT(times[times.size() / 2], 0.9 * asked);
}

// A waiter that is missed hangs the test.
constexpr double for_ever = 1e9;

TEST(Platform, ANotificationWakesEverySleeper) {
  std::mutex mutex;
  detail::PreciseCondition condition;
  int asleep = 0;
  int woken = 0;
  bool is_ready = false;
  const auto sleep = [&] {
    std::unique_lock lock(mutex);
    ++asleep;
    condition.wait_for(lock, detail::as_duration(for_ever), [&] { return is_ready; });
    woken += is_ready ? 1 : 0;
  };
  detail::Thread first(sleep);
  detail::Thread second(sleep);
  for (bool both = false; !both; std::this_thread::yield()) {
    const std::lock_guard lock(mutex);
    is_ready = both = asleep == 2;
  }
  condition.notify_all();
  first.join();
  second.join();
  EXPECT_EQ(woken, 2);
}

// Three threads take turns, so the two others are waiting at each event.
TEST(Platform, AnEventEndsEveryWait) {
  constexpr unsigned turns = 300;
  detail::EventCount events;
  const auto play = [&](unsigned player) {
    for (unsigned seen = events.count(); seen < turns; seen = events.count()) {
      seen % 3 == player ? events.notify() : events.wait(seen, for_ever);
      EXPECT_GT(events.count(), seen);
    }
  };
  detail::Thread first([&] { play(1); });
  detail::Thread second([&] { play(2); });
  play(0);
  first.join();
  second.join();
  EXPECT_EQ(events.count(), turns);
}

}  // namespace

}  // namespace hetero::test
