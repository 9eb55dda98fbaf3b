#include "front/intercept.hpp"

#include <dlfcn.h>
#include <pthread.h>

#include <cstdio>
#include <cstdlib>

namespace hetero::blas {
namespace {

pthread_once_t engine_once = PTHREAD_ONCE_INIT;
const Engine* loaded_engine = nullptr;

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

}  // namespace

void consider(const Call& call, OwnBlas own_blas) {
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
