// ThreadSanitizer cannot see how oneTBB hands a task to a worker, so under it the pool gets plain threads.
#include "executor/spawner.hpp"

namespace hetero::detail {

std::unique_ptr<Spawner> make_tbb_spawner(int /*threads*/) { return make_plain_spawner(); }

}  // namespace hetero::detail
