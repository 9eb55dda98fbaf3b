// A command-line program's standard streams and signals. The library itself leaves both to its host.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace hetero::detail {

// The standard streams pass bytes unchanged, and a failure is an error code: a limit on a file's size sends
// no signal, and a driver that cannot be loaded opens no dialog.
void set_up_console_program();

bool stderr_is_terminal();

// From now on, Ctrl-C or a request to end runs `handler` on another thread, once. It ends the process.
void on_interrupt(void (*handler)());

// What killed a child process that ended with this status or signal; nothing if it exited by itself.
std::optional<std::string> crash_name(std::int64_t status, int signal);

}  // namespace hetero::detail
