#include "base/output_file.hpp"
#include "support.hpp"

namespace hetero::cli {
namespace {

TEST(Writing, KeepsALinkAndTheFilesMode) {
  namespace fs = std::filesystem;
  const ScratchFolder folder;
  folder.write("real", "older");
  fs::permissions(folder.path("real"), fs::perms::owner_read | fs::perms::owner_write);
  fs::create_symlink("real", folder.path("link"));
  write_file(folder.path("link"), "newer");
  EXPECT_EQ(folder.read("real"), "newer");
  EXPECT_TRUE(fs::is_symlink(folder.path("link")));
  EXPECT_EQ(fs::status(folder.path("real")).permissions(), fs::perms::owner_read | fs::perms::owner_write);
}

}  // namespace

}  // namespace hetero::cli
