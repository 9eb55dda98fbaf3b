#include "platform/posix/inherited_drivers.hpp"

#include <pthread.h>
#include <sys/single_threaded.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <fstream>
#include <functional>
#include <sstream>

#include "platform/linux/libraries.hpp"
#include "platform/process.hpp"

namespace hetero::detail {
namespace {

// A driver can have lost threads only if it was loaded at the fork, in a process that had threads.
std::size_t libraries_with_threads() { return __libc_single_threaded != 0 ? 0 : Library::count(); }

bool is_forked_child() {
  constexpr unsigned forked_without_exec = 0x40;
  std::string status;
  std::getline(std::ifstream("/proc/self/stat"), status);
  std::istringstream fields(status.substr(status.rfind(')') + 1));
  std::string flags;
  for (int field = 3; field <= 9; ++field) fields >> flags;
  return (std::strtoul(flags.c_str(), nullptr, 10) & forked_without_exec) != 0;
}

// If we are loaded after a fork, all that came before us counts as inherited.
const std::size_t libraries_at_load = libraries_with_threads();
std::atomic<std::size_t> libraries_before_fork{0};
std::atomic<std::size_t> libraries_inherited{0};

[[maybe_unused]] const int counting_libraries_at_forks =
    pthread_atfork([] { libraries_before_fork = libraries_with_threads(); }, nullptr,
                   [] { libraries_inherited = libraries_before_fork.load(); });

}  // namespace

bool has_inherited_driver() {
  const std::size_t inherited = fork_generation() > 0                        ? libraries_inherited.load()
                                : libraries_at_load > 0 && is_forked_child() ? libraries_at_load
                                                                             : 0;
  if (inherited == 0) return false;
  const auto libraries = Library::all();
  return std::any_of(libraries.begin(),
                     libraries.begin() + std::ptrdiff_t(std::min(inherited, libraries.size())),
                     std::mem_fn(&Library::is_opencl_driver));
}

}  // namespace hetero::detail
