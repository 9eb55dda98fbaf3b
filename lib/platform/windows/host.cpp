#include "platform/host.hpp"

#include "platform/windows/win32.hpp"

namespace hetero::detail {

// Each DLL has names of its own, so only the program's count.
void* exported_function(const char* name) {
  return reinterpret_cast<void*>(GetProcAddress(GetModuleHandleW(nullptr), name));
}

void on_fork(void (* /*before*/)(), void (* /*in_parent*/)(), void (* /*in_child*/)()) {}

}  // namespace hetero::detail
