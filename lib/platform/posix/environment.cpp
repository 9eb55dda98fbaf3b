#include "platform/environment.hpp"

#include <cstdlib>

namespace hetero::detail {

std::optional<std::string> environment_variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? std::optional<std::string>(value) : std::nullopt;
}

void set_environment_variable(const char* name, const std::optional<std::string>& value) {
  value ? setenv(name, value->c_str(), 1) : unsetenv(name);
}

std::optional<std::filesystem::path> user_cache_folder() {
  for (const auto& [variable, below] : {std::pair{"XDG_CACHE_HOME", ""}, {"HOME", ".cache"}}) {
    const std::filesystem::path folder = environment_variable(variable).value_or("");
    if (folder.is_absolute()) return folder / below;
  }
  return std::nullopt;
}

}  // namespace hetero::detail
