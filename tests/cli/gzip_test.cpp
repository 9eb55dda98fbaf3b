#include <zlib.h>

#include "support.hpp"

namespace hetero::cli {
namespace {

class Gzip : public testing::Test {
 protected:
  // Each call adds a member, as `cat a.gz b.gz` does.
  void pack(const std::string& name, const std::string& content) const {
    gzFile file = gzopen(folder.path(name).c_str(), "ab");
    gzwrite(file, content.data(), content.size());
    gzclose(file);
  }

  [[nodiscard]] std::string refusal_of_file(const std::string& name, double memory_bytes = 1e9) const {
    try {
      return "accepted as " +
             read_matrix_file(folder.path(name), {.memory_bytes = memory_bytes}).matrix.shape();
    } catch (const InputError& error) {
      return error.what();
    }
  }

  ScratchFolder folder;
};

TEST_F(Gzip, HoldsAnyFormatInAnyNumberOfMembers) {
  const Matrix matrix = read_string("1.5 2\n3 4\n").matrix;
  for (const std::string name : {"a.npy", "a.mtx", "a.csv"}) {
    write_matrix_file(folder.path(name), matrix, {2, 2});
    pack(name + ".gz", folder.read(name).substr(0, 5));
    pack(name + ".gz", folder.read(name).substr(5));
    EXPECT_EQ(table_of(read_matrix_file(folder.path(name + ".gz")).matrix), (Table{{1.5, 2}, {3, 4}}))
        << name;
  }
  pack("list.mtx.gz", "2 2 1\n1 1 5\n");
  EXPECT_THAT(refusal_of_file("list.mtx.gz"), HasSubstr("banner is missing"));
}

TEST_F(Gzip, DamageIsNeverTakenForTheEnd) {
  pack("a.gz", "1,2\n3,4\n5,6\n");
  std::string packed = folder.read("a.gz");
  for (std::size_t length = 2; length < packed.size(); ++length) {
    folder.write("cut.gz", packed.substr(0, length));
    EXPECT_THAT(refusal_of_file("cut.gz"), HasSubstr("gzip data is damaged")) << length;
  }
  packed[packed.size() - 5] ^= 1;  // in the checksum
  folder.write("changed.gz", packed);
  EXPECT_THAT(refusal_of_file("changed.gz"), HasSubstr("gzip data is damaged"));
}

TEST_F(Gzip, TheTextAndItsMatrixShareTheMemoryLimit) {
  std::string text;
  for (int row = 0; row < 25'000; ++row) text += "1.5,2.5\n";
  pack("a.gz", text);  // 200 kB of text for 400 kB of numbers
  EXPECT_THAT(refusal_of_file("a.gz", 100e3), HasSubstr("its contents would need"));
  EXPECT_THAT(refusal_of_file("a.gz", 500e3), HasSubstr("its matrix would need"));
  EXPECT_EQ(refusal_of_file("a.gz", 610e3), "accepted as 25000 x 2");
}

}  // namespace
}  // namespace hetero::cli
