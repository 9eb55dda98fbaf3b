#include "platform/process.hpp"

#include "platform/windows/win32.hpp"

namespace hetero::detail {
namespace {

// oneTBB's workers, and a thread left inside a hung driver, may run our code after a FreeLibrary.
bool pin_this_module() {
  static const wchar_t inside = 0;
  HMODULE module = nullptr;
  return GetModuleHandleExW(GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_PIN, &inside,
                            &module) != 0;
}

[[maybe_unused]] const bool is_pinned = pin_this_module();

}  // namespace

// True once ExitProcess has killed the other threads. It is documented, but in no header.
bool is_exiting() {
  static const auto ask = reinterpret_cast<BOOLEAN(NTAPI*)()>(
      reinterpret_cast<void*>(GetProcAddress(GetModuleHandleW(L"ntdll.dll"), "RtlDllShutdownInProgress")));
  return ask() != 0;
}

int fork_generation() { return is_exiting() ? 1 : 0; }
bool threads_were_lost() { return is_exiting(); }
bool driver_threads_were_lost() { return is_exiting(); }
bool drivers_were_lost() { return is_exiting(); }

// The system tells all that these would record.
void note_threads_started() {}
void note_driver_started() {}
bool has_started_driver() { return true; }
void watch_for_exit() {}

const bool threads_run_during_exit = false;

}  // namespace hetero::detail
