// hetero_gemm: runs the command that the arguments ask for, and turns errors into exit statuses.
#include <fmt/core.h>

#include <cerrno>
#include <cstdio>
#include <cstring>
#include <hetero/error.hpp>
#include <new>

#include "base/errors.hpp"
#include "base/interrupt.hpp"
#include "base/words.hpp"
#include "commands/commands.hpp"
#include "doctor/probes.hpp"
#include "platform/console.hpp"

namespace hetero::cli {
namespace {

int run_command(const Request& request) {
  switch (request.command) {
    case Command::list_devices: return run_list_devices(request);
    case Command::doctor: return run_doctor(request);
    case Command::tune: return run_tune(request);
    case Command::dump_kernels: return run_dump_kernels(request);
    case Command::multiply: break;
  }
  return run_multiply(request);
}

int fail_with(int status, std::string_view message) {
  if (interrupt_token().stop_requested()) exit_as_interrupted();
  tell(message);
  return status;
}

int run_program(int count, const char* const* arguments) {
  detail::set_up_console_program();
  try {
    if (count > 1 && arguments[1] == probe_flag) answer_probe({arguments + 2, arguments + count});
    watch_for_interrupts();
    const std::optional<Request> request = parse_arguments(count, arguments);
    const int status = request ? run_command(*request) : exit_done;
    if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0) {
      throw RunError(fmt::format("cannot write to standard output: {}", std::strerror(errno)));
    }
    return status;
  } catch (const InputError& error) {
    return fail_with(exit_bad_input, error.what());
  } catch (const Error& error) {
    const bool is_usage = error.code() == ErrorCode::invalid_argument ||
                          error.code() == ErrorCode::invalid_option ||
                          error.code() == ErrorCode::device_not_found;
    return fail_with(is_usage ? exit_bad_input : exit_failed, error.what());
  } catch (const std::bad_alloc&) {
    return fail_with(exit_failed, "out of memory");
  } catch (const std::exception& error) {
    return fail_with(exit_failed, error.what());
  }
}

}  // namespace
}  // namespace hetero::cli

int main(int count, char** arguments) { return hetero::cli::run_program(count, arguments); }
