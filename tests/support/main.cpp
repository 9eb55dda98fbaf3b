// Keeps the tests away from the user's own settings and cache.
#include <gtest/gtest.h>

#include "support/contexts.hpp"

int main(int argc, char** argv) {
  testing::InitGoogleTest(&argc, argv);
  unsetenv("HETERO_OPTIONS");
  static const hetero::test::TemporaryFolder cache;
  setenv("XDG_CACHE_HOME", cache.path().c_str(), 1);
  return RUN_ALL_TESTS();
}
