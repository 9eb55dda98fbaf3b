// Keeps the tests away from the user's own settings and cache, and from the library's time limits.
#include <gtest/gtest.h>

#include "executor/settings.hpp"
#include "platform/environment.hpp"
#include "support/temporary_folder.hpp"

int main(int argc, char** argv) {
  using hetero::detail::set_environment_variable;
  testing::InitGoogleTest(&argc, argv);
  set_environment_variable("HETERO_OPTIONS", std::nullopt);
  static const hetero::test::TemporaryFolder cache;
  for (const char* name : {"XDG_CACHE_HOME", "LOCALAPPDATA"})
    set_environment_variable(name, cache.path().string());
  // On a busy machine, or under an emulator, a first build may take any time.
  hetero::detail::clock_of_new_settings = [] { return 0.0; };
  return RUN_ALL_TESTS();
}
