// How many cores this process may really use.
#pragma once

namespace hetero::detail {

// What affinity and quota allow. oneTBB 2021 looks only at affinity.
int allowed_cores();

// The cores in this process's affinity mask, and in that of the machine or container. Both are `otherwise`
// where the system does not say.
struct Affinities {
  int own;
  int host;
};
Affinities affinities(int otherwise);

// Whether allowed_cores() has met a thread that OpenMP pinned. Threads that it starts inherit its one core.
bool is_pinned_by_openmp();
void unpin_this_thread();

}  // namespace hetero::detail
