#include "platform/environment.hpp"

#include <cstdlib>

#include "platform/windows/win32.hpp"

namespace hetero::detail {

std::optional<std::string> environment_variable(const char* name) {
  std::wstring value(longest_text, L'\0');
  value.resize(GetEnvironmentVariableW(to_utf16(name).c_str(), value.data(), longest_text));
  return value.empty() ? std::nullopt : std::optional(to_utf8(value));
}

// This changes both the C library's copy and the system's. An empty value removes it.
void set_environment_variable(const char* name, const std::optional<std::string>& value) {
  _wputenv_s(to_utf16(name).c_str(), to_utf16(value.value_or("")).c_str());
}

std::optional<std::filesystem::path> user_cache_folder() {
  const std::filesystem::path folder = to_utf16(environment_variable("LOCALAPPDATA").value_or(""));
  return folder.is_absolute() ? std::optional(folder) : std::nullopt;
}

}  // namespace hetero::detail
