#include "engine/ranks.hpp"

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <sstream>
#include <vector>

#include "platform/cores.hpp"

namespace hetero::blas {
namespace {

int number_in(const char* variable) {
  const char* text = std::getenv(variable);
  return text != nullptr ? std::atoi(text) : -1;
}

// Slurm lists every node's tasks: "4(x2),3" is four on each of two nodes, and three on the last.
int slurm_tasks_here() {
  const char* list = std::getenv("SLURM_STEP_TASKS_PER_NODE");
  int node = number_in("SLURM_NODEID");
  std::istringstream entries(list != nullptr ? list : "");
  for (std::string entry; std::getline(entries, entry, ',');) {
    int tasks = -1;
    int nodes = 1;
    std::sscanf(entry.c_str(), "%d(x%d)", &tasks, &nodes);
    if (node < nodes) return tasks;
    node -= nodes;
  }
  return -1;
}

std::vector<std::string> chosen_indexes(const std::string& choice, int device_count) {
  std::vector<std::string> indexes;
  if (choice[0] >= '0' && choice[0] <= '9') {
    std::istringstream list(choice);
    for (std::string index; std::getline(list, index, ',');) indexes.push_back(index);
  } else {
    for (int index = 0; index < device_count; ++index) indexes.push_back(std::to_string(index));
  }
  return indexes;
}

}  // namespace

std::optional<LocalRank> local_rank() {
  // mpirun may run inside a Slurm job, so its own variables go first.
  for (const LocalRank rank :
       {LocalRank{number_in("OMPI_COMM_WORLD_LOCAL_RANK"), number_in("OMPI_COMM_WORLD_LOCAL_SIZE")},
        LocalRank{number_in("MPI_LOCALRANKID"), number_in("MPI_LOCALNRANKS")},
        LocalRank{number_in("SLURM_LOCALID"), slurm_tasks_here()}}) {
    if (rank.index >= 0 && rank.index < rank.count)
      return rank.count > 1 ? std::optional(rank) : std::nullopt;
  }
  return std::nullopt;
}

std::string devices_for(LocalRank rank, const std::string& choice, int device_count) {
  const std::vector<std::string> indexes = chosen_indexes(choice, device_count);
  if (indexes.empty()) return choice;
  std::string mine;
  for (std::size_t i = rank.index % indexes.size(); i < indexes.size(); i += rank.count) {
    mine += mine.empty() ? indexes[i] : "," + indexes[i];
  }
  return mine;
}

Cores count_cores(int usable) {
  const detail::Affinities masks = detail::affinities(usable);
  return {.host = masks.host, .bound = masks.own, .usable = usable};
}

int threads_for(LocalRank rank, Cores cores) {
  // A quota covers all ranks. A mask may be one rank's own, or a socket that several share.
  const int shared = cores.usable < cores.bound ? cores.usable : cores.host;
  return std::clamp(shared / rank.count, 1, cores.usable);
}

}  // namespace hetero::blas
