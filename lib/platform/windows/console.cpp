#include "platform/console.hpp"

#include <fcntl.h>
#include <io.h>

#include <array>
#include <cstdio>
#include <mutex>

#include "platform/windows/win32.hpp"

namespace hetero::detail {

void set_up_console_program() {
  for (std::FILE* stream : {stdin, stdout, stderr}) _setmode(_fileno(stream), _O_BINARY);
  SetErrorMode(SEM_FAILCRITICALERRORS | SEM_NOGPFAULTERRORBOX);
}

// _isatty would say yes for NUL.
bool stderr_is_terminal() {
  DWORD mode = 0;
  return GetConsoleMode(GetStdHandle(STD_ERROR_HANDLE), &mode) != 0;
}

// Windows starts a thread for each Ctrl-C, Ctrl-Break and closing of the console.
void on_interrupt(void (*handler)()) {
  static void (*const chosen)() = handler;
  SetConsoleCtrlHandler(
      [](DWORD /*event*/) -> BOOL {
        static std::once_flag once;
        std::call_once(once, chosen);
        return TRUE;
      },
      TRUE);
}

// An exception that nobody handles becomes the exit status.
std::optional<std::string> crash_name(std::int64_t status, int /*signal*/) {
  constexpr DWORD error_severity = 0xC0000000;
  const auto code = DWORD(status);
  if ((code & 0xF0000000) != error_severity) return std::nullopt;
  if (code == EXCEPTION_ACCESS_VIOLATION) return "access violation";
  std::array<char, 32> name{};
  std::snprintf(name.data(), name.size(), "exception 0x%08lX", code);
  return name.data();
}

}  // namespace hetero::detail
