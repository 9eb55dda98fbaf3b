// Keeps the tests away from the user's own settings and cache.
#include <gtest/gtest.h>

#include "platform/environment.hpp"
#include "support/temporary_folder.hpp"

int main(int argc, char** argv) {
  using hetero::detail::set_environment_variable;
  testing::InitGoogleTest(&argc, argv);
  set_environment_variable("HETERO_OPTIONS", std::nullopt);
  static const hetero::test::TemporaryFolder cache;
  for (const char* name : {"XDG_CACHE_HOME", "LOCALAPPDATA"})
    set_environment_variable(name, cache.path().string());
  return RUN_ALL_TESTS();
}
