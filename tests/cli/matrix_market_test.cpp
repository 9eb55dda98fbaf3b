#include "support.hpp"

namespace hetero::cli {
namespace {

std::string mtx_file(const std::string& rest) { return "%%MatrixMarket matrix " + rest; }

TEST(MatrixMarket, ReadsEachFormatAndSymmetry) {
  const std::vector<std::pair<std::string, Table>> cases{
      {"array real general\n2 3\n1\n2\n3\n4\n5\n6\n", {{1, 3, 5}, {2, 4, 6}}},
      {"array integer symmetric\n2 2\n1\n2\n3\n", {{1, 2}, {2, 3}}},
      {"array real skew-symmetric\n3 3\n1\n2\n3\n", {{0, -1, -2}, {1, 0, -3}, {2, 3, 0}}},
      {"array complex hermitian\n2 2\n1 0\n2 3\n4 0\n", {{1, {2, -3}}, {{2, 3}, 4}}},
      {"coordinate real general\n2 3 2\n2 3 5\n1 2 7\n", {{0, 7, 0}, {0, 0, 5}}},
      {"coordinate pattern symmetric\n2 2 2\n1 1\n2 1\n", {{1, 1}, {1, 0}}},
      {"coordinate real skew-symmetric\n2 2 2\n2 1 5\n2 1 1\n", {{0, -6}, {6, 0}}},
      {"coordinate complex hermitian\n2 2 1\n1 2 1 2\n", {{0, {1, 2}}, {{1, -2}, 0}}},
      {"coordinate real general\n1 1 3\n1 1 1\n1 1 2\n1 1 4\n", {{7}}},
      {"COORDINATE Real GENERAL\r\n% note\r\n\r\n 1 2\t2 \r\n\r\n1 1 +1.5\r\n  1 2 1.0D+02", {{1.5, 100}}},
      {"array float general\n1 2\n0.4-101\n-.25+101\n", {{4e-102, -2.5e100}}},
      // Both sides of the diagonal.
      {"coordinate real symmetric\n2 2 3\n2 1 5\n1 1 1\n1 2 5\n", {{1, 5}, {5, 0}}},
      {"coordinate real symmetric\n2 2 3\n2 1 2\n1 2 5\n2 1 3\n", {{0, 5}, {5, 0}}},
      {"coordinate pattern symmetric\n2 2 2\n2 1\n1 2\n", {{0, 1}, {1, 0}}},
      {"coordinate real skew-symmetric\n2 2 2\n2 1 5\n1 2 -5\n", {{0, -5}, {5, 0}}},
      {"coordinate complex hermitian\n2 2 2\n1 2 1 2\n2 1 1 -2\n", {{0, {1, 2}}, {{1, -2}, 0}}},
  };
  for (const auto& [text, expected] : cases) EXPECT_EQ(values_in(mtx_file(text)), expected) << text;
  EXPECT_THAT(notes_on(mtx_file(cases[8].first)), HasSubstr("2 duplicates"));
}

TEST(MatrixMarket, RefusesWithTheLine) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"coordinate real general\n2 2 2\n1 1 1\n", "line 3: the file ends after 1 of the 2"},
      {"coordinate real general\n2 2 1\n1 1 1\n2 2 1\n", "line 4: one entry more"},
      {"array real general\n2 2\n1\n2\n3\n", "line 5: the file ends after 3 of the 4"},
      {"coordinate real general\n2 2 1\n0 1 1\n", "line 3: the row index is 0"},
      {"coordinate real general\n2 2 1\n1 3 1\n", "line 3: the column index is 3"},
      {"coordinate real general\n2 2 1\n1.5 1 1\n", "line 3: the row index is '1.5'"},
      {"coordinate real general\n2 2 1\n1 1 1.5e\n", "line 3: '1.5e' is not a number"},
      {"coordinate real general\n2 2 1\n1 1 1,5\n", "line 3: '1,5' is not a number"},
      {"coordinate real general\n2 2 1\n1 1 1 2\n", "line 3: '2' is one field too many"},
      {"coordinate complex general\n2 2 1\n1 1 1\n", "line 3: the imaginary part is missing"},
      {"coordinate real skew-symmetric\n2 2 1\n1 1 1\n", "line 3: a skew-symmetric diagonal"},
      {"coordinate real symmetric\n2 2 2\n2 1 5\n1 2 6\n", "(2, 1) and (1, 2) contradict"},
      {"coordinate real symmetric\n2 2 2\n2 1 0\n1 2 6\n", "(2, 1) and (1, 2) contradict"},
      {"coordinate real skew-symmetric\n2 2 2\n2 1 5\n1 2 5\n", "contradict"},
      {"coordinate complex hermitian\n2 2 2\n2 1 1 2\n1 2 1 2\n", "contradict"},
      {"array real symmetric\n2 3\n", "line 2: a matrix with symmetry must be square"},
      {"array quaternion general\n", "line 1: the field is 'quaternion'"},
      {"coordinate real general\n10000000 10000000 0\n",
       "line 2: a dense 10000000 x 10000000 matrix would need 727.6 TiB"},
  };
  for (const auto& [text, message] : cases) EXPECT_THAT(refusal_of(mtx_file(text)), HasSubstr(message));
}

}  // namespace
}  // namespace hetero::cli
