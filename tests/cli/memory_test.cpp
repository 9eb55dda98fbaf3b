#include "base/memory.hpp"

#include "support.hpp"

namespace hetero::cli {
namespace {

class Memory : public testing::Test {
 protected:
  Memory() { root.write("proc/meminfo", "MemTotal: 9000 kB\nMemAvailable: 8000 kB\n"); }

  ScratchFolder root;
};

TEST_F(Memory, IsTheLeastRoomInAnyCgroupAboveTheProcess) {
  root.write("proc/self/cgroup", "0::/slurm/job:7/step\n");
  root.write("sys/fs/cgroup/slurm/job:7/step/memory.max", "max\n");
  root.write("sys/fs/cgroup/slurm/other/memory.max", "10\n");
  EXPECT_EQ(available_memory(root.path()), 8000 * 1024);

  root.write("sys/fs/cgroup/memory.max", "7000\n");
  EXPECT_EQ(available_memory(root.path()), 7000);

  root.write("sys/fs/cgroup/slurm/job:7/memory.max", "5000\n");
  root.write("sys/fs/cgroup/slurm/job:7/memory.stat", "anon 1000\nfile 3500\n");
  EXPECT_EQ(available_memory(root.path()), 4000);

  root.write("sys/fs/cgroup/slurm/job:7/step/memory.max", "3000\n");
  EXPECT_EQ(available_memory(root.path()), 3000);
}

TEST_F(Memory, FollowsVersion1Too) {
  root.write("proc/self/cgroup", "5:cpu,cpuacct:/other\n4:memory:/slurm/job\n0::/\n");
  root.write("sys/fs/cgroup/memory/other/memory.limit_in_bytes", "10\n");
  // A container sees its own group as the root.
  root.write("sys/fs/cgroup/memory/memory.limit_in_bytes", "7000\n");
  EXPECT_EQ(available_memory(root.path()), 7000);

  root.write("sys/fs/cgroup/memory/slurm/job/memory.limit_in_bytes", "5000\n");
  root.write("sys/fs/cgroup/memory/slurm/job/memory.stat", "rss 1\ntotal_cache 3500\ntotal_rss 1000\n");
  EXPECT_EQ(available_memory(root.path()), 4000);
}

}  // namespace
}  // namespace hetero::cli
