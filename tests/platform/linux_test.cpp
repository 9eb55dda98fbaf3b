#include <gtest/gtest.h>

#include <fstream>

#include "platform/cores.hpp"
#include "platform/linux/limits.hpp"
#include "support/temporary_folder.hpp"

namespace hetero::test {
namespace {

void write_below(const TemporaryFolder& root, const char* name, const char* contents) {
  std::filesystem::create_directories((root.path() / name).parent_path());
  std::ofstream(root.path() / name) << contents;
}

TEST(Cores, TheTightestCgroupQuotaCounts) {
  const auto quota_with = [](std::initializer_list<std::pair<const char*, const char*>> files) {
    const TemporaryFolder root;
    for (const auto& [name, contents] : files) write_below(root, name, contents);
    return detail::cgroup_quota(root.path());
  };
  EXPECT_LE(detail::allowed_cores(), detail::cgroup_quota("/").value_or(1 << 20));
  EXPECT_EQ(quota_with({{"proc/self/cgroup", "0::/a/b\n"},
                        {"sys/fs/cgroup/a/cpu.max", "200000 100000\n"},
                        {"sys/fs/cgroup/a/b/cpu.max", "max 100000\n"}}),
            2);
  EXPECT_EQ(quota_with({{"proc/self/cgroup", "0::/\n"}, {"sys/fs/cgroup/cpu.max", "50000 100000\n"}}), 1);
  EXPECT_EQ(quota_with({{"proc/self/cgroup", "5:cpuset:/\n4:cpu,cpuacct:/docker/x\n"},
                        {"sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "250000\n"},
                        {"sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us", "100000\n"}}),
            3);
  EXPECT_EQ(quota_with({{"proc/self/cgroup", "0::/\n"}, {"sys/fs/cgroup/cpu.max", "max 100000\n"}}),
            std::nullopt);
}

class Memory : public testing::Test {
 protected:
  Memory() { write("proc/meminfo", "MemTotal: 9000 kB\nMemAvailable: 8000 kB\n"); }

  void write(const char* name, const char* contents) const { write_below(root, name, contents); }

  TemporaryFolder root;
};

TEST_F(Memory, IsTheLeastRoomInAnyCgroupAboveTheProcess) {
  write("proc/self/cgroup", "0::/slurm/job:7/step\n");
  write("sys/fs/cgroup/slurm/job:7/step/memory.max", "max\n");
  write("sys/fs/cgroup/slurm/other/memory.max", "10\n");
  EXPECT_EQ(detail::memory_within_limits(root.path()), 8000 * 1024);

  write("sys/fs/cgroup/memory.max", "7000\n");
  EXPECT_EQ(detail::memory_within_limits(root.path()), 7000);

  write("sys/fs/cgroup/slurm/job:7/memory.max", "5000\n");
  write("sys/fs/cgroup/slurm/job:7/memory.stat", "anon 1000\nfile 3500\n");
  EXPECT_EQ(detail::memory_within_limits(root.path()), 4000);

  write("sys/fs/cgroup/slurm/job:7/step/memory.max", "3000\n");
  EXPECT_EQ(detail::memory_within_limits(root.path()), 3000);
}

TEST_F(Memory, FollowsVersion1Too) {
  write("proc/self/cgroup", "5:cpu,cpuacct:/other\n4:memory:/slurm/job\n0::/\n");
  write("sys/fs/cgroup/memory/other/memory.limit_in_bytes", "10\n");
  // A container sees its own group as the root.
  write("sys/fs/cgroup/memory/memory.limit_in_bytes", "7000\n");
  EXPECT_EQ(detail::memory_within_limits(root.path()), 7000);

  write("sys/fs/cgroup/memory/slurm/job/memory.limit_in_bytes", "5000\n");
  write("sys/fs/cgroup/memory/slurm/job/memory.stat", "rss 1\ntotal_cache 3500\ntotal_rss 1000\n");
  EXPECT_EQ(detail::memory_within_limits(root.path()), 4000);
}

}  // namespace

}  // namespace hetero::test
