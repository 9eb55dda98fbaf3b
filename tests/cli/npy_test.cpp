#include "support.hpp"

namespace hetero::cli {
namespace {

using namespace std::string_literals;

std::string npy_file(const std::string& descr, const std::string& shape, const std::string& data,
                     const std::string& fortran_order = "False", char version = 1) {
  std::string header =
      "{'descr': " + descr + ", 'fortran_order': " + fortran_order + ", 'shape': " + shape + ", }";
  const std::size_t length_bytes = version == 1 ? 2 : 4;
  header.resize(127 - 8 - length_bytes, ' ');
  std::string length(length_bytes, '\0');
  length[0] = static_cast<char>(header.size() + 1);
  return "\x93NUMPY"s + version + '\0' + length + header + '\n' + data;
}

TEST(Npy, ReadsEachElementType) {
  struct Case {
    std::string descr;
    std::string data;
    Scalar value;
    Type type;
  };
  const std::vector<Case> cases{
      {"'<f4'", "\0\0\xC0\x3F"s, 1.5, Type::f32},
      {"'>f4'", "\x3F\xC0\0\0"s, 1.5, Type::f32},
      {"'<f8'", "\0\0\0\0\0\0\x04\xC0"s, -2.5, Type::f64},
      {"'>f8'", "\xC0\x04\0\0\0\0\0\0"s, -2.5, Type::f64},
      {"'>c8'", "\x3F\xC0\0\0\xC0\0\0\0"s, {1.5, -2}, Type::c64},
      {"'<c16'", "\0\0\0\0\0\0\xF0\x3F\0\0\0\0\0\0\0\x40"s, {1, 2}, Type::c128},
      {"'<f2'", "\0\xBE"s, -1.5, Type::f32},
      {"'<f2'", "\x01\0"s, 0x1p-24, Type::f32},
      {"'>f2'", "\x7B\xFF"s, 65504, Type::f32},
      {"'<f2'", "\0\x7C"s, HUGE_VAL, Type::f32},
      {"'|b1'", "\x01"s, 1, Type::f64},
      {"'|i1'", "\xFF"s, -1, Type::f64},
      {"'|u1'", "\xFF"s, 255, Type::f64},
      {"'>i2'", "\xFF\xFE"s, -2, Type::f64},
      {"'<u2'", "\xFE\xFF"s, 65534, Type::f64},
      {"'<i4'", "\0\0\0\x80"s, -0x1p31, Type::f64},
      {"'<u4'", "\0\0\0\x80"s, 0x1p31, Type::f64},
      {"'<i8'", "\xFD\xFF\xFF\xFF\xFF\xFF\xFF\xFF"s, -3, Type::f64},
      {"'>u8'", "\x80\0\0\0\0\0\0\0"s, 0x1p63, Type::f64},
  };
  for (const Case& one : cases) {
    const Matrix matrix = read_string(npy_file(one.descr, "(1, 1)", one.data)).matrix;
    EXPECT_EQ(matrix.at(0, 0), one.value) << one.descr;
    EXPECT_EQ(matrix.type, one.type) << one.descr;
  }
  EXPECT_THAT(notes_on(npy_file("'>u8'", "(1, 1)", cases.back().data)), HasSubstr("rounded"));
}

TEST(Npy, ReadsEachVersionOrderAndShape) {
  const std::string data = "\1\2\3\4\5\6";
  for (const char version : {'\1', '\2', '\3'}) {
    EXPECT_EQ(values_in(npy_file("'|u1'", "(2L, 3L)", data, "False", version)),
              (Table{{1, 2, 3}, {4, 5, 6}}));
    EXPECT_EQ(values_in(npy_file("'|u1'", "(2, 3)", data, "True", version)), (Table{{1, 3, 5}, {2, 4, 6}}));
  }
  EXPECT_TRUE(read_string(npy_file("'|u1'", "(6,)", data)).is_vector);
  EXPECT_EQ(values_in(npy_file("'|u1'", "()", "\7")), (Table{{7}}));
  EXPECT_EQ(refusal_of(npy_file("'<f8'", "(0, 3)", "")), "accepted as 0 x 3");
  EXPECT_THAT(notes_on(npy_file("'|u1'", "(2, 2)", data)), HasSubstr("2 bytes after"));
}

TEST(Npy, NativeElementsAreNotCopied) {
  const std::string file = npy_file("'=f4'", "(1, 2)", std::string(8, '\0'));
  EXPECT_EQ(read_matrix({file}).matrix.elements.get(), file.data() + 128);
}

TEST(Npy, RefusesByName) {
  EXPECT_THAT(refusal_of(npy_file("'<f8'", "(2, 2)", std::string(31, 'x'))), HasSubstr("cut short"));
  EXPECT_THAT(refusal_of(npy_file("'<f8'", "(4294967296, 4294967296)", "")), HasSubstr("cut short"));
  EXPECT_THAT(refusal_of(npy_file("'|O'", "(1, 1)", "x")), HasSubstr("Python objects"));
  EXPECT_THAT(refusal_of(npy_file("'<U3'", "(1, 1)", "x")), HasSubstr("strings"));
  EXPECT_THAT(refusal_of(npy_file("[('a', '<f8')]", "(1,)", "x")), HasSubstr("records"));
  EXPECT_THAT(refusal_of(npy_file("'|u1'", "(1, 1, 1)", "x")), HasSubstr("3-D"));
  EXPECT_THAT(refusal_of(npy_file("'|u1'", "(-1, 1)", "x")), HasSubstr("damaged"));
  EXPECT_THAT(refusal_of(npy_file("'|u1'", "(1, 1)", "x", "False", 4)), HasSubstr("version 4"));
  EXPECT_THAT(refusal_of(npy_file("'|u1'", "(2, 2)", "xxxx"), {.memory_bytes = 31}),
              HasSubstr("need 32 bytes"));
  const std::string whole = npy_file("'|u1'", "(1, 1)", "x");
  for (std::size_t length = 6; length < whole.size(); ++length) {
    EXPECT_THAT(refusal_of(whole.substr(0, length)), HasSubstr("cut short")) << length;
  }
}

}  // namespace
}  // namespace hetero::cli
