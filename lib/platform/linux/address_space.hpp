// What `ulimit -v` and `ulimit -d` leave. It allocates nothing, and needs only the C library.
#pragma once

#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdlib>

namespace hetero::detail {

// In bytes; infinite with no limit.
inline double room_within_rlimits() {
  rlimit all{};
  rlimit data{};
  getrlimit(RLIMIT_AS, &all);
  getrlimit(RLIMIT_DATA, &data);
  if (all.rlim_cur == RLIM_INFINITY && data.rlim_cur == RLIM_INFINITY) return HUGE_VAL;

  std::array<char, 256> text{};
  const int file = open("/proc/self/statm", O_RDONLY | O_CLOEXEC);
  if (file < 0) return 0;
  const bool was_read = read(file, text.data(), text.size() - 1) > 0;
  close(file);
  if (!was_read) return 0;
  std::array<double, 6> used{};  // the first is all, and the last is the data
  char* rest = text.data();
  for (double& bytes : used) bytes = double(std::strtoull(rest, &rest, 10)) * double(sysconf(_SC_PAGESIZE));
  return std::max(0.0, std::min(double(all.rlim_cur) - used.front(), double(data.rlim_cur) - used.back()));
}

}  // namespace hetero::detail
