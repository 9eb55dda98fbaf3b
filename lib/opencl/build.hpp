// Builds OpenCL programs, through the cache folder.
#pragma once

#include "opencl/connection.hpp"

namespace hetero::detail {

// The compiler refused the source, as opposed to the driver failing.
struct BuildError : std::runtime_error {
  BuildError(const std::string& status, std::string build_log)
      : std::runtime_error(build_log.empty() ? status + ", and no log" : status + ":\n" + build_log),
        log(std::move(build_log)) {}
  std::string log;
};

class BuiltProgram {
 public:
  enum class From { cache_or_source, source };

  BuiltProgram(const Connection& connection, const std::string& source, const std::string& options,
               From from);

  [[nodiscard]] cl::Kernel kernel(const char* name) const { return {program_, name}; }
  [[nodiscard]] const std::string& key() const { return key_; }
  [[nodiscard]] bool came_from_cache() const { return cached_; }
  [[nodiscard]] std::string log() const;
  [[nodiscard]] std::string binary() const;

  // Stores it for later processes. Call this once it has proved right.
  void save() const;

 private:
  bool load();

  const Connection& connection_;
  std::string options_;
  std::string key_;
  cl::Program program_;
  bool cached_ = false;
};

}  // namespace hetero::detail
