#include "platform/signals.hpp"

namespace hetero::detail {

SignalGuard::SignalGuard() = default;
SignalGuard::~SignalGuard() = default;

void become_driver_thread() {}

}  // namespace hetero::detail
