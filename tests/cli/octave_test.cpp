#include "support.hpp"

namespace hetero::cli {
namespace {

std::string octave_file(const std::string& rest) {
  return "# Created by Octave 7.3.0\n# name: A\n# type: " + rest + "\n\n\n";
}

TEST(Octave, ReadsEachKindOfMatrix) {
  const std::vector<std::pair<std::string, Table>> cases{
      {"scalar\n2.5", {{2.5}}},
      {"bool\n1", {{1}}},
      {"global complex scalar\n(1,2)", {{{1, 2}}}},
      {"matrix\n# rows: 2\n# columns: 3\n 0 1 2\n 3 4 5", {{0, 1, 2}, {3, 4, 5}}},
      {"matrix\n# rows: 2\n# columns: 0", {{}, {}}},
      {"diagonal matrix\n# rows: 2\n# columns: 2\n1\n1", {{1, 0}, {0, 1}}},
      {"complex diagonal matrix\n# rows: 2\n# columns: 3\n(0,2)\n(3,0)", {{{0, 2}, 0, 0}, {0, 3, 0}}},
      {"permutation matrix\n# size: 3\n# orient: c\n2\n3\n1", {{0, 0, 1}, {1, 0, 0}, {0, 1, 0}}},
      {"permutation matrix\n# size: 3\n# orient: r\n2\n3\n1", {{0, 1, 0}, {0, 0, 1}, {1, 0, 0}}},
      {"sparse matrix\n# nnz: 2\n# rows: 2\n# columns: 3\n2 1 5\n1 3 7", {{0, 0, 7}, {5, 0, 0}}},
      {"sparse complex matrix\n# nnz: 1\n# rows: 1\n# columns: 2\n1 2 (0,2)", {{0, {0, 2}}}},
      {"sparse matrix\n# nnz: 0\n# rows: 1\n# columns: 2", {{0, 0}}},
      {"int32 matrix\n# ndims: 2\n 2 3\n 1\n 4\n 2\n 5\n 3\n 6", {{1, 2, 3}, {4, 5, 6}}},
      {"range\n# base, limit, increment\n1 6 2", {{1, 3, 5}}},
      {"double_range\n# base, limit, increment\n2 0 -1", {{2, 1, 0}}},
      {"double_range\n# base, limit, increment\n0 0.29999999999999999 0.1", {{0, 0.1, 0.2, 0.3}}},
  };
  for (const auto& [text, expected] : cases) EXPECT_EQ(values_in(octave_file(text)), expected) << text;
}

TEST(Octave, RefusesWhatIsNotOneWholeMatrix) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"scalar\n1\n\n\n# name: B\n# type: scalar\n2", "other than one matrix"},
      {"sq_string\n# elements: 1\n# length: 2\n12", "other than one matrix"},
      {"scalar struct\n# ndims: 2\n 1 1\n# length: 1\n# name: x\n# type: scalar\n1", "other than one matrix"},
      {"matrix\n# ndims: 3\n 1 1 2\n 1\n 2", "other than one matrix"},
      {"matrix\n# rows: 3\n# columns: 2\n 1 2\n 3 4", "do not fit"},
      {"matrix\n# rows: 1\n# columns: 2\n 1 NA", "row 6, column 2: 'NA'"},
      {"sparse matrix\n# nnz: 2\n# rows: 2\n# columns: 2\n1 1 5", "do not fit"},
      {"sparse matrix\n# nnz: 1\n# rows: 2\n# columns: 2\n3 1 5", "do not fit"},
      {"sparse matrix\n# nnz: 0\n# rows: 10000000\n# columns: 10000000", "would need 727.6 TiB"},
      {"double_range\n# base, limit, increment\n1 1e15 1", "would need 7.1 PiB"},
  };
  for (const auto& [text, message] : cases)
    EXPECT_THAT(refusal_of(octave_file(text)), HasSubstr(message)) << text;
}

}  // namespace
}  // namespace hetero::cli
