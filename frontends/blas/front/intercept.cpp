#include "front/intercept.hpp"

#include <dlfcn.h>
#include <pthread.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "platform/linux/address_space.hpp"

namespace hetero::blas {
namespace {

pthread_once_t engine_once = PTHREAD_ONCE_INIT;
const Engine* loaded_engine = nullptr;
std::atomic<bool> call_seen{false};

void load_engine() {
  if (void* library = dlopen(HETERO_BLAS_ENGINE, RTLD_NOW | RTLD_LOCAL)) {
    loaded_engine = static_cast<const Engine*>(dlsym(library, "hetero_blas_engine"));
  }
  if (loaded_engine == nullptr) {
    std::fprintf(stderr, "hetero_blas: %s; calls go to the program's own BLAS\n", dlerror());
  }
}

const Engine* engine() {
  pthread_once(&engine_once, load_engine);
  return loaded_engine;
}

bool engine_wants_small_calls() {
  return std::getenv("HETERO_OPTIONS") != nullptr && engine() != nullptr && engine()->wants_small_calls();
}

// Read here, since loading the engine to parse the options would slow every process under the preload.
bool log_is_wanted() {
  const char* options = std::getenv("HETERO_OPTIONS");
  const char* value = "off";
  for (const char* key = options; key != nullptr && (key = std::strstr(key, "log=")) != nullptr; ++key) {
    if (key == options || std::strchr(" \t\r\n", key[-1]) != nullptr) value = key + std::strlen("log=");
  }
  return std::strncmp(value + std::strspn(value, "\""), "off", std::strlen("off")) != 0;
}

bool parent_has_the_drop_in() {
  std::array<char, 4096> text{};
  std::snprintf(text.data(), text.size(), "/proc/%d/maps", getppid());
  std::FILE* const maps = std::fopen(text.data(), "re");
  if (maps == nullptr) return false;
  bool found = false;
  while (!found && std::fgets(text.data(), int(text.size()), maps) != nullptr)
    found = std::strstr(text.data(), "/libhetero_blas.so") != nullptr;
  std::fclose(maps);
  return found;
}

// Silence would look as if the preload had not been loaded. The helpers that a program starts, as R
// starts sed, have nothing to add.
[[gnu::destructor]] void log_if_no_call_was_seen() {
  if (call_seen || !log_is_wanted() || parent_has_the_drop_in()) return;
  std::fprintf(stderr, "hetero_blas: no call of a routine that it takes was seen in %s\n",
               program_invocation_short_name);
}

}  // namespace

void consider(const Call& call, OwnBlas own_blas) {
  call_seen.store(true, std::memory_order_relaxed);
  if (own_blas && detail::room_within_rlimits() < least_address_space) return own_blas();
  if (own_blas && call.flops() < small_call_flops && !engine_wants_small_calls()) {
    small_calls_pass.store(true, std::memory_order_relaxed);
    return own_blas();
  }
  if (engine() != nullptr) return engine()->serve(call, own_blas);
  if (own_blas) return own_blas();
  std::fputs("hetero_blas: the program has no BLAS of its own, so this call cannot be computed\n", stderr);
  std::abort();
}

}  // namespace hetero::blas
