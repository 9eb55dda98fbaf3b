// The one place that includes the Windows API, with what every use of it needs.
#pragma once

#include <windows.h>

#include <chrono>
#include <memory>
#include <string>
#include <string_view>

namespace hetero::detail {

struct CloseWin32Handle {
  void operator()(HANDLE handle) const { CloseHandle(handle); }
};
using Handle = std::unique_ptr<void, CloseWin32Handle>;

// Null on failure, which the functions for files report with another value.
inline Handle own(HANDLE handle) { return Handle(handle == INVALID_HANDLE_VALUE ? nullptr : handle); }

inline std::wstring to_utf16(std::string_view text) {
  std::wstring wide(text.size(), L'\0');
  wide.resize(MultiByteToWideChar(CP_UTF8, 0, text.data(), int(text.size()), wide.data(), int(wide.size())));
  return wide;
}

inline std::string to_utf8(std::wstring_view wide) {
  std::string text(3 * wide.size(), '\0');
  text.resize(WideCharToMultiByte(CP_UTF8, 0, wide.data(), int(wide.size()), text.data(), int(text.size()),
                                  nullptr, nullptr));
  return text;
}

// A timer counts steps of 100 ns, and a negative number means from now.
inline LARGE_INTEGER due_after(std::chrono::nanoseconds wait) {
  LARGE_INTEGER due{};
  due.QuadPart = -1 - wait.count() / 100;
  return due;
}

// In characters, for a path and for an environment variable alike.
inline constexpr DWORD longest_text = 32768;

}  // namespace hetero::detail
