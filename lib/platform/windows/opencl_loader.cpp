#include "platform/opencl_loader.hpp"

#include "platform/windows/win32.hpp"

namespace hetero::detail {
namespace {

// From the program's folder or the system's, never from the current one. The delayed imports then find it.
HMODULE opencl_loader() { return LoadLibraryExW(L"OpenCL.dll", nullptr, LOAD_LIBRARY_SEARCH_DEFAULT_DIRS); }

}  // namespace

bool has_opencl_loader() { return opencl_loader() != nullptr; }

std::optional<std::filesystem::path> opencl_loader_path() {
  const HMODULE loader = opencl_loader();
  if (loader == nullptr) return std::nullopt;
  std::wstring path(longest_text, L'\0');
  path.resize(GetModuleFileNameW(loader, path.data(), longest_text));
  return path;
}

}  // namespace hetero::detail
