// How many cores this process may really use.
#pragma once

#include <filesystem>
#include <optional>

namespace hetero::detail {

// The tightest CPU quota of this process's cgroup and its parents, in cores, rounded up. `root` is the
// folder that holds proc/ and sys/.
std::optional<int> cgroup_quota(const std::filesystem::path& root);

// What affinity and quota allow. oneTBB 2021 looks only at affinity.
int allowed_cores(const std::filesystem::path& root = "/");

// Whether allowed_cores() has met a thread that OpenMP pinned. Threads that it starts inherit its one core.
bool is_pinned_by_openmp();
void unpin_this_thread();

}  // namespace hetero::detail
