// What Linux's cgroups and resource limits leave to this process. `root` is the folder that holds proc/ and
// sys/.
#pragma once

#include <filesystem>
#include <optional>

namespace hetero::detail {

// The tightest CPU quota of this process's cgroup and its parents, in cores, rounded up.
std::optional<int> cgroup_quota(const std::filesystem::path& root);

// In bytes, within the limits of the process and of each cgroup above it.
double memory_within_limits(const std::filesystem::path& root);

}  // namespace hetero::detail
