#include "platform/gpus.hpp"

#include <glob.h>

#include <string_view>

namespace hetero::detail {

std::optional<int> gpus_in_sight() {
  // NVIDIA's own driver, the kernel's drivers, Jetson's, Mali's, Adreno's and WSL's.
  glob_t nodes{};
  glob("/dev/{nvidia[0-9]*,dri/renderD*,nvhost-gpu,nvgpu,mali[0-9]*,kgsl-3d*,dxg}", GLOB_BRACE | GLOB_NOSORT,
       nullptr, &nodes);
  const auto count = int(nodes.gl_pathc);
  const bool is_wsl = count > 0 && std::string_view(nodes.gl_pathv[count - 1]) == "/dev/dxg";
  globfree(&nodes);
  // WSL has one node for all its GPUs.
  return is_wsl ? std::nullopt : std::optional(count);
}

}  // namespace hetero::detail
