#include <climits>

#include "executor/spawner.hpp"
#include "platform/thread.hpp"

namespace hetero::detail {
namespace {

class PlainSpawner final : public Spawner {
 public:
  [[nodiscard]] int limit() const override { return INT_MAX; }
  void spawn(std::function<void()> function) override { const Thread left_running(std::move(function)); }
};

}  // namespace

std::unique_ptr<Spawner> make_plain_spawner() { return std::make_unique<PlainSpawner>(); }

}  // namespace hetero::detail
