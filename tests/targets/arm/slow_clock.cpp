// Under QEMU, PoCL may take longer over a kernel than the library waits, so its time limits run slower too.
#include "executor/settings.hpp"

namespace hetero::test {
namespace {

constexpr double slowdown = 20;

[[maybe_unused]] const bool clock_is_slow = (
    detail::clock_of_new_settings = [] { return detail::now() / slowdown; }, true);

}  // namespace
}  // namespace hetero::test
