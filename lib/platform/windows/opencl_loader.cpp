#include "platform/opencl_loader.hpp"

#include "platform/windows/win32.hpp"
// It needs windows.h first.
#include <delayimp.h>

namespace hetero::detail {
namespace {

// From the program's folder or the system's, never from the current one. The delayed imports then find it.
HMODULE opencl_loader() { return LoadLibraryExW(L"OpenCL.dll", nullptr, LOAD_LIBRARY_SEARCH_DEFAULT_DIRS); }

}  // namespace

bool has_opencl_loader() {
  if (opencl_loader() == nullptr) return false;
  // Left to its first call, binding an import needs the system loader's lock. A thread that frees a plug-in
  // holds that lock while the plug-in's context waits for its devices to release their objects.
  [[maybe_unused]] static const HRESULT bound = __HrLoadAllImportsForDll("OpenCL.dll");
  return true;
}

std::optional<std::filesystem::path> opencl_loader_path() {
  const HMODULE loader = opencl_loader();
  if (loader == nullptr) return std::nullopt;
  std::wstring path(longest_text, L'\0');
  path.resize(GetModuleFileNameW(loader, path.data(), longest_text));
  return path;
}

}  // namespace hetero::detail
