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
void intercept(Symbol& symbol, const Call& call, Arguments... arguments) {
  const auto definition = reinterpret_cast<void (*)(Arguments...)>(symbol.hidden_definition());
  if (definition == nullptr) return consider(call, {});
  if (call.flops() < small_call_flops && small_calls_pass.load(std::memory_order_relaxed)) {
    return definition(arguments...);
  }
  const auto forward = [&] { definition(arguments...); };
  consider(call, OwnBlas::calling(forward, symbol.thread_query()));
}

}  // namespace hetero::blas
