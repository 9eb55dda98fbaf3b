#include "platform/opencl_loader.hpp"

#include <dlfcn.h>

namespace hetero::detail {

// The library is linked with it.
bool has_opencl_loader() { return true; }

std::optional<std::filesystem::path> opencl_loader_path() {
  Dl_info info{};
  void* const loader = dlopen("libOpenCL.so.1", RTLD_LAZY);
  if (loader == nullptr || dladdr(dlsym(loader, "clGetPlatformIDs"), &info) == 0) return std::nullopt;
  return info.dli_fname;
}

}  // namespace hetero::detail
