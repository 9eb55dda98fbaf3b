#include <bit>
#include <cstring>
#include <random>

#include "base/output_file.hpp"
#include "support.hpp"

namespace hetero::cli {
namespace {

// Every exponent, with the values that printing gets wrong most easily.
Matrix awkward_matrix(Type type) {
  std::mt19937_64 random(1);
  const auto draw = [&] {
    const double value = is_double(type) ? std::bit_cast<double>(random())
                         : type == Type::f16
                             ? float(std::bit_cast<Half>(static_cast<std::uint16_t>(random())))
                             : std::bit_cast<float>(static_cast<std::uint32_t>(random()));
    return std::isnan(value) ? 0.1 : value;
  };
  Matrix matrix = Matrix::zeros(type, 30, 40);
  for (std::int64_t i = 0; i < matrix.size(); ++i) matrix.set(i % 30, i / 30, {draw(), draw()});
  std::int64_t col = 0;
  for (const double value : {-0.0, HUGE_VAL, -HUGE_VAL, std::nan(""), 5e-324, 0x1p-149, 7.038531e-26, 1e22}) {
    matrix.set(0, col++, {value, -value});
  }
  return matrix;
}

TEST(Writing, EveryFormatReadsBackToTheSameBits) {
  const ScratchFolder folder;
  for (const Type type : all_types) {
    const Matrix matrix = awkward_matrix(type);
    for (const char* name : {"c.npy", "c.mtx", "c.csv", "c.tsv", "c.txt"}) {
      write_matrix_file(folder.path(name), matrix, {matrix.rows, matrix.cols});
      const Matrix back = read_matrix_file(folder.path(name)).matrix;
      ASSERT_EQ(back.shape(), matrix.shape());
      for (std::int64_t i = 0; i < matrix.size(); ++i) {
        using Bits = std::array<std::uint64_t, 2>;
        ASSERT_EQ(std::bit_cast<Bits>(back.at(i % 30, i / 30)),
                  std::bit_cast<Bits>(matrix.at(i % 30, i / 30)))
            << type_name(type) << " in " << name << ", element " << i;
      }
    }
  }
}

TEST(Writing, FilesHaveTheFormThatOtherProgramsRead) {
  const ScratchFolder folder;
  const auto written = [&](const char* name, const Matrix& matrix) {
    write_matrix_file(folder.path(name), matrix, {matrix.rows, matrix.cols});
    return folder.read(name);
  };
  const Matrix real = read_string("0.0 1.0\n1.0 0.5\n").matrix;
  const Matrix complex = read_string("1-2i 3i\n").matrix;
  EXPECT_EQ(written("c.CSV", real), "0.0,1.0\n1.0,0.5\n");
  EXPECT_EQ(written("c.tsv", complex), "1.0-2.0j\t0.0+3.0j\n");
  EXPECT_EQ(written("c.mtx", complex),
            "%%MatrixMarket matrix array complex general\n1 2\n1.0 -2.0\n0.0 3.0\n");
  const std::string npy = written("c.npy", complex);
  EXPECT_EQ(npy.substr(0, 10), std::string("\x93NUMPY\1\0\x76\0", 10));
  EXPECT_THAT(npy, HasSubstr("c16', 'fortran_order': False, 'shape': (1, 2, ), }"));
  EXPECT_EQ(npy.at(127), '\n');
  EXPECT_EQ(npy.size(), 128 + 32);
}

TEST(Writing, AnUnfinishedFileLeavesTheOlderOne) {
  const ScratchFolder folder;
  folder.write("c.csv", "older");
  OutputFile(folder.path("c.csv")).write(std::string(3 << 20, 'x'));
  EXPECT_EQ(folder.read("c.csv"), "older");
  EXPECT_THAT(folder.names(), testing::ElementsAre("c.csv"));
}

}  // namespace
}  // namespace hetero::cli
