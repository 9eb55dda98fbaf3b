// Runs what may hang or crash, such as a broken driver, where it cannot take this process with it.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace hetero::cli {

// Where a child writes its answer. Drivers print to standard output.
inline constexpr int answer_descriptor = 3;

struct ChildOutcome {
  std::string answer{};
  std::optional<std::string> failure{};  // "crashed (Segmentation fault)", "gave no answer in 60 s"
};

// `command` is a program and its arguments. It is killed after `seconds`.
ChildOutcome run_child(std::vector<std::string> command, double seconds);

std::string path_of_this_program();

}  // namespace hetero::cli
