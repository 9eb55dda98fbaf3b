// Sends a small call straight on to the program's own BLAS, and any other to the engine.
#pragma once

#include <atomic>

#include "call.hpp"
#include "front/symbol.hpp"

namespace hetero::blas {

// False until the first call has looked at the options.
inline std::atomic<bool> small_calls_pass{false};

void consider(const Call& call, OwnBlas own_blas);

// `arguments` are the call's own, as the hidden definition takes them.
template <class... Arguments>
void intercept(const Definition& own, const Call& call, Arguments... arguments) {
  const auto definition = reinterpret_cast<void (*)(Arguments...)>(own.function);
  if (definition == nullptr) return consider(call, {});
  if (call.flops() < small_call_flops && small_calls_pass.load(std::memory_order_relaxed)) {
    return definition(arguments...);
  }
  const auto forward = [&] { definition(arguments...); };
  consider(call, OwnBlas::calling(forward, own.threads));
}

}  // namespace hetero::blas

// The first line of each exported function. It declares `own`.
#define FIND_OWN_DEFINITION(name)        \
  static constinit Symbol symbol(#name); \
  const Definition own = symbol.definition_for(__builtin_return_address(0))
