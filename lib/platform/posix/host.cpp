#include "platform/host.hpp"

#include <dlfcn.h>
#include <pthread.h>

namespace hetero::detail {

void* exported_function(const char* name) { return dlsym(RTLD_DEFAULT, name); }

void on_fork(void (*before)(), void (*in_parent)(), void (*in_child)()) {
  pthread_atfork(before, in_parent, in_child);
}

}  // namespace hetero::detail
