// Runs what may hang or crash, such as a broken driver, where it cannot take this process with it.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace hetero::cli {

using Answer = std::vector<std::string>;

struct ChildOutcome {
  Answer answer{};
  std::optional<std::string> failure{};  // "crashed (Segmentation fault)", "gave no answer in 60 s"
};

// Runs `work` in a forked child, which is killed after `seconds`. A driver does not survive a fork, so
// the calling process must not have started OpenCL.
ChildOutcome run_in_child(double seconds, const std::function<Answer()>& work);

}  // namespace hetero::cli
