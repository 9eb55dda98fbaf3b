#include "platform/time.hpp"

#include "platform/windows/win32.hpp"

namespace hetero::detail {

// MinGW's steady_clock is the time of day.
double now() {
  LARGE_INTEGER ticks{};
  LARGE_INTEGER per_second{};
  QueryPerformanceCounter(&ticks);
  QueryPerformanceFrequency(&per_second);
  return double(ticks.QuadPart) / double(per_second.QuadPart);
}

// Here std::clock counts the time that has passed.
double processor_seconds() {
  FILETIME created{};
  FILETIME ended{};
  FILETIME kernel{};
  FILETIME user{};
  GetProcessTimes(GetCurrentProcess(), &created, &ended, &kernel, &user);
  const auto seconds = [](FILETIME time) {
    return 1e-7 * (0x1p32 * time.dwHighDateTime + time.dwLowDateTime);
  };
  return seconds(kernel) + seconds(user);
}

}  // namespace hetero::detail
