#include <gmock/gmock.h>

#include <hetero/hetero.hpp>

namespace hetero::test {
namespace {

TEST(CacheFolder, ANameInAnotherCodePageIsRefused) {
  EXPECT_THAT([] { Context({.cache = "\xbb\xba\xb4\xe6"}); },  // GBK
              testing::ThrowsMessage<Error>(testing::HasSubstr("must be UTF-8")));
}

}  // namespace

}  // namespace hetero::test
