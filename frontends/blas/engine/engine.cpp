// What the front finds when it loads the engine.
#include "engine/server.hpp"

namespace hetero::blas {
namespace {

bool try_to_start() try {
  Server::instance();
  return true;
} catch (const std::bad_alloc&) {
  return false;
}

}  // namespace

extern "C" HETERO_API const Engine hetero_blas_engine{
    .wants_small_calls = [] { return try_to_start() && Server::instance().wants_small_calls(); },
    .serve =
        [](const Call& call, OwnBlas own_blas) {
          if (try_to_start()) return Server::instance().serve(call, own_blas);
          own_blas ? own_blas() : give_up(call, "the host is out of memory");
        }};

}  // namespace hetero::blas
