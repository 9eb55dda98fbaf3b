// Measures one product after another in one context, and shows each as it goes.
#pragma once

#include <fmt/core.h>

#include <cstdio>

#include "commands/operands.hpp"
#include "run/runner.hpp"

namespace hetero::cli {

// Where the text for people goes: nowhere under --json, and out of the way of a printed result.
class Narrator {
 public:
  explicit Narrator(const Request& request)
      : stream_(request.json                        ? nullptr
                : request.a && !request.output_path ? stderr
                                                    : stdout) {}

  void say(std::string_view text) const {
    if (stream_ == nullptr) return;
    fmt::print(stream_, "{}", text);
    std::fflush(stream_);
  }

 private:
  std::FILE* stream_;
};

class Measurer {
 public:
  // `devices` are all that were listed for a sweep. Warnings go to standard error, and to `notes`.
  Measurer(const Request& request, const std::vector<DeviceInfo>& devices, std::vector<std::string>& notes);

  // Also writes the result and the trace, if they are asked for.
  Measurement measure(const Operands& operands, std::int64_t size);

 private:
  void warn_once(const std::string& note);
  void warn_of_failures(const Report& report);
  void prepare(const Product& product);
  std::vector<Run> run(Runner& runner);
  std::optional<Sweep> sweep(Runner& runner, const Report& last);

  const Request& request_;
  Narrator narrator_;
  Context context_;
  std::optional<Context> all_cores_;
  std::vector<std::string>& notes_;
};

}  // namespace hetero::cli
