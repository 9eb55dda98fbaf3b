// Divides a host's devices and cores between the MPI ranks on it. It reads the launcher's variables, and
// needs no MPI library.
#pragma once

#include <optional>
#include <string>

namespace hetero::blas {

struct LocalRank {
  int index = 0;
  int count = 1;  // the ranks on this host
};

// From Open MPI, MPICH or Slurm. Empty unless several ranks share this host.
std::optional<LocalRank> local_rank();

// The value of the option `devices` for one rank, given its value for the host. Ranks share a device only
// when there are too few. A word such as "all" stands for the first `device_count` devices.
std::string devices_for(LocalRank rank, const std::string& choice, int device_count);

struct Cores {
  int host = 1;    // of the machine or container
  int bound = 1;   // in this process's affinity mask
  int usable = 1;  // those, within the cgroup's quota
};

Cores count_cores(int usable);

int threads_for(LocalRank rank, Cores cores);

}  // namespace hetero::blas
