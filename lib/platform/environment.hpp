// The process's environment variables. On Windows they are UTF-8 here, whatever the host's code page.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

namespace hetero::detail {

std::optional<std::string> environment_variable(const char* name);

// No value removes it.
void set_environment_variable(const char* name, const std::optional<std::string>& value);

// Where this user's programs keep their caches; nothing if there is no such place.
std::optional<std::filesystem::path> user_cache_folder();

}  // namespace hetero::detail
