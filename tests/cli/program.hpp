// Runs the built hetero_gemm as a user would: from a shell, in a scratch folder.
#pragma once

#include <sys/wait.h>

#include <nlohmann/json.hpp>

#include "support.hpp"

namespace hetero::cli {

struct Outcome {
  int status = 0;
  std::string out;
  std::string err;

  [[nodiscard]] nlohmann::json json() const { return nlohmann::json::parse(out); }
};

class Program : public testing::Test {
 protected:
  // In `script`, $gemm is the program. Built kernels are shared between tests; nothing else is. The timeout
  // outlasts any test, so that a slow first build fails none.
  Outcome shell(const std::string& script) {
    const std::string command =
        "cd '" + folder.path() +
        "' && gemm='" HETERO_GEMM_PATH "' && export HETERO_OPTIONS='timeout=3600 cache=\"" HETERO_TEST_CACHE
        "\"' && { " +
        script + "\n} >'" + streams_.path("out") + "' 2>'" + streams_.path("err") + "'";
    const int status = std::system(command.c_str());
    return {WIFEXITED(status) ? WEXITSTATUS(status) : -1, streams_.read("out"), streams_.read("err")};
  }

  Outcome gemm(const std::string& arguments) { return shell("\"$gemm\" " + arguments); }

  ScratchFolder folder;

 private:
  ScratchFolder streams_;
};

}  // namespace hetero::cli
