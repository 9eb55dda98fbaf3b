#include <random>

#include "support.hpp"

namespace hetero::cli {
namespace {

using namespace std::string_literals;

TEST(Delimited, ReadsOneMatrixAsManyProgramsSaveIt) {
  const Table expected{{1.5, -2, 1000.25}, {4, 0.5, 6}};
  for (const char* text : {
           "1.5,-2,1000.25\n4,0.5,6\n",
           "1.5,-2,1000.25\r\n4,.5,+6.",
           "1.5,-2,1000.25\r4,0.5,6\r",
           "\uFEFF1.5, -2, 1000.25,\n4, 0.5, 6,\n\x1A",
           "1.5\t-2\t1000.25\n4\t0.5\t6\n",
           "  1.5  -2 \t1.00025D+03\n  4.0e0 5E-1   6  \n",
           "1.5|-2|1000.25\n4|0.5|6\n",
           "1.5;-2;1000.25\n4;0.5;6\n",
           "1,5;-2;1000,25\n4;0,5;6\n",
           "1,5 -2 1000,25\n4 0,5 6\n",
           "1,5;\u22122;1\u00A0000,25\n4;0,5;6\n",
           "1,5\t-2\t1.000,25\n4\t0,5\t6\n",
           "\"1,5\",-2,\"1000,25\"\n4,\"0,5\",6\n",
           "\"1.5\",\"-2\",\"1,000.25\"\n\"4\",\"0.5\",\"6\"\n",
           "sep=;\n1,5;-2;1000,25\n4;0,5;6\n",
           "# x y z\n1.5 -2 1000.25\n4 0.5 6\n# end\n",                         // numpy.savetxt
           ",0,1,2\n0,1.5,-2.0,1000.25\n1,4.0,0.5,6.0\n",                       // pandas
           "0,1,2\n1.5,-2.0,1000.25\n4.0,0.5,6.0\n",                            // index=False
           "0,1.5,-2.0,1000.25\n1,4.0,0.5,6.0\n",                               // header=False
           "id,0,1,2\n0,1.5,-2.0,1000.25\n1,4.0,0.5,6.0\n",                     // a named index
           "     0    1        2\n0  1.5 -2.0  1000.25\n1  4.0  0.5     6.00",  // to_string
           "\"\",\"V1\",\"V2\",\"V3\"\n\"1\",1.5,-2,1000.25\n\"2\",4,0.5,6\n",  // R's write.csv
           "\"\";\"V1\";\"V2\";\"V3\"\n\"1\";1,5;-2;1000,25\n\"2\";4;0,5;6\n",  // write.csv2
           "\"V1\" \"V2\" \"V3\"\n\"1\" 1.5 -2 1000.25\n\"2\" 4 0.5 6\n",       // write.table
           "# name: A\n# type: matrix\n# rows: 2\n# columns: 3\n 1.5 -2 1000.25\n 4 0.5 6\n\n\n",  // Octave
           "Results for 2024\n1.5 -2 1000.25\n4 0.5 6\n",
           "My matrix,,,\n,,,\n,x,y,z\n\"a, b\",1.5,-2,1000.25\n,,,\nc,4,0.5,6\n,,,\nThe end,,,\n",
           ",,,\n,1.5,-2,1000.25\n,4,0.5,6\n",
           "date,x,y,z\n2024-01-01,1.5,-2,1000.25\n2024-01-02,4,0.5,6\n",
           "x,y,z,remark\n1.5,-2,1000.25,checked\n4,0.5,6,\n",
           "列1,列2,列3\n1.5,-2,1000.25\n4,0.5,6\n",
           "\301\3201,\301\3202,\301\3203\n1.5,-2,1000.25\n4,0.5,6\n",  // the same in GBK
       }) {
    SCOPED_TRACE(text);
    ASSERT_EQ(refusal_of(text), "accepted as 2 x 3");
    EXPECT_EQ(values_in(text), expected);
  }
}

TEST(Delimited, TellsLabelsAndHeadersByTheTablesStructure) {
  for (const char* text : {
           "Day 7\t1.5\t2\nDay 30\t3\t4\n",
           "\tRun 1\tRun 2\na\t1.5\t2\nb\t3\t4\n",
           "\tx\ty\n7 8\t1.5\t2\n9 10\t3\t4\n",
           "1.5\t2\t5 apples\n3\t4\tDay 7\n",
           "\"1\" 1.5 2\n\"2\" 3 4\n",
           "\"1\",\"2\"\n1.5,2\n3,4\n",
           "a,1.5,2\n% b,3,4\n",
           ",x,y\n#1,1.5,2\n#2,3,4\n",
           ";x;y\n#1;1,5;2\n#2;3;4\n",
           "\"\",\"10\",\"20\"\n\"2019\",1.5,2\n\"2020\",3,4\n",
           ",US,NA\nUS,1.5,2\nNA,3,4\n",
           "V1\tV2\n1\t1.5\t2\n2\t3\t4\n",
           ",10,20\n2019,1.5,2\n2020,3,4\n",
           "US\tNA\nUS\t1.5\t2\nNA\t3\t4\n",
           "V1 V2\n7 1.5 2\n30 3 4\n",
           ",Unnamed: 0,a,b\n0,0,1.5,2\n1,1,3,4\n",
           ",,x,y\n1,7,1.5,2\n1,8,3,4\n",
           ",\"first\nrun\",y\n\"a,1,2\nb\",1.5,2\n\"c,3,4\nd\",3,4\n",
           "1.0e+03 *\n\n0.0015 0.002\n0.003 0.004\n",
           "A =\n\n   1.0e-03 *\n\n   1500   2000\n   3000   4000\n",
           "\t#1\t#2\n2019\t1.5\t2\n2020\t3\t4\n",
           "id,Day 1,Day 8\n#1,1.5,2\n#2,3,4\n",
           "id,2024Q1,2024Q2\nX.1,1.5,2\nX.2,3,4\n",
           "\"(0, 1]\" 1.5 2\n\"(1, 2]\" 3 4\n",
           "id;x;y\n#1;1,5;2\n#2;3;4\n",
           "\t#1\t#2\n0.1\t1.5\t2\n0.2\t3\t4\n",
           "10\t20\n#1\t1.5\t2\n#2\t3\t4\n",
           // These only look like the ones above.
           "x\ty\n\t1.5\t2\n\t3\t4\n",
           "\t1.5\t2\n\t3\t4\n#5\t6\n",
           "\t# indented\n1.5\t2\n3\t4\n",
           "1.5,2\n#,7,8\n#7,8,9\n3,4\n",
           "x,y\n#1,2\n1.5,2\n3,4\n#5,6\n",
           ",x,y\n0,1.5,2\n#1,7,7\n2,3,4\n# made by hand, twice, in haste\n",
           "\"1.5\",2\n3,\"4\"\n",
           "1.5\t2\n3 4\n",
           ",x,y\n,m,kg\na,1.5,2\nb,3,4\n",
           "a 1,5 2\nb 3 4,0\n",
           "V1\tV2\n1.5\t2\tchecked\n3\t4\tchecked\n",
           "\"1\" 1.5 2\n\"2\" 3 4\n\nThe end\n",
           "a\t1.5\t2\n\t#7\t8\nb\t3\t4\n",
           "% 1 2\na 1.5 2\nb 3 4\n",
           "x,\ty,\tz\na,\t1.5,\t2\nb,\t3,\t4\n",
           "Final results, 2024\n1.5 2\n3 4\n",
           "\"5 inch disks\n1.5,2\n3,4\n",
       }) {
    SCOPED_TRACE(text);
    ASSERT_EQ(refusal_of(text), "accepted as 2 x 2");
    EXPECT_EQ(values_in(text), (Table{{1.5, 2}, {3, 4}}));
  }
  for (const std::string title : {"My matrix\n", "Results, final\n", "Year,2024\n"}) {
    const std::string rows = title.starts_with("My") ? "1 2 3\n4 5 6\n" : "1,2,3\n4,5,6\n";
    EXPECT_EQ(values_in(title + rows), (Table{{1, 2, 3}, {4, 5, 6}})) << title;
  }
  EXPECT_EQ(values_in("1.0e+02 *\n0.0007 1.1\n"), (Table{{0.07, 110}}));
}

TEST(Delimited, ReadsUtf16InBothByteOrders) {
  std::string little = "\xFF\xFE";
  std::string big = "\xFE\xFF";
  for (const char c : "x\ty\r\n1\t2.5\r\n"s) {
    little += {c, '\0'};
    big += {'\0', c};
  }
  EXPECT_EQ(values_in(little), (Table{{1, 2.5}}));
  EXPECT_EQ(values_in(big), (Table{{1, 2.5}}));
  EXPECT_THAT(refusal_of(little.substr(2)), HasSubstr("byte-order mark"));
  EXPECT_THAT(refusal_of(little + 'x'), HasSubstr("damaged"));
}

TEST(Delimited, ReadsComplexNumbers) {
  const Table expected{{3, {1, 2}}, {{0, -1e-3}, {-1.5, -20}}};
  for (const char* text : {"3,1+2i\n-1e-3i,-1.5-2e+1i\n", " (3+0j)  (1+2j)\n (0+-1e-3j)  (-1.5-20j)\n",
                           " (3,0) (1,2)\n (0,-0.001) (-1.5,-20)\n", "3;1 + 2i\n0-0,001i;-1,5-20i\n",
                           "3.0 + 0.0im\t1.0 + 2.0im\n0.0 - 0.001im\t-1.5 - 20.0im\n",
                           "  3 +  0i   1 +  2i\n  0 - 0.001i  -1.5 - 20i\n"}) {
    EXPECT_EQ(values_in(text), expected) << text;
    EXPECT_EQ(read_string(text).matrix.type, Type::c128);
  }
}

TEST(Delimited, ReadsSingleRowsColumnsAndSpecialValues) {
  EXPECT_EQ(values_in("7"), (Table{{7}}));
  EXPECT_EQ(values_in("x\n1\n2\n"), (Table{{1}, {2}}));
  EXPECT_EQ(values_in("Matrix\n1,5\n3,4\n"), (Table{{1, 5}, {3, 4}}));
  EXPECT_EQ(values_in("TRUE,FALSE\n"), (Table{{1, 0}}));
  EXPECT_EQ(values_in("-Inf,1e-999\n"), (Table{{-HUGE_VAL, 0}}));
  EXPECT_EQ(values_in("0.4-101 -0.25+101\n"), (Table{{4e-102, -2.5e100}}));
  EXPECT_EQ(values_in("1.5 - 2.0im\n"), (Table{{{1.5, -2}}}));
  EXPECT_TRUE(std::isnan(values_in("nan,NaN\n1,2\n").at(0).at(1).real()));
}

TEST(Delimited, NamesWhatItSkipped) {
  EXPECT_THAT(notes_on("# made today\nTitle\n;x;y\na;1,5;2\n\nTotal;3;4\n"),
              AllOf(HasSubstr("# made today"), HasSubstr("row 2 as a title"), HasSubstr("row 3"),
                    HasSubstr("column 1 as labels"), HasSubstr("1 empty row"), HasSubstr("decimal mark"),
                    HasSubstr("labelled 'Total', as data")));
  EXPECT_THAT(notes_on("0,1,2\n3,4,5\n"), HasSubstr("--skip-rows 1"));
  EXPECT_THAT(notes_on("Region,10,20\nA,1.5,2\nB,3,4\n"),
              HasSubstr("if row 1 is a header, pass --skip-rows 1"));
  EXPECT_THAT(notes_on("year,x\n2019,1.5\n2020,3\n"),
              HasSubstr("if column 1 holds labels, pass --skip-cols 1"));
  EXPECT_THAT(notes_on("2019,1.5\n2020,3.5\n"), HasSubstr("pass --skip-cols 1"));
  EXPECT_THAT(notes_on("2019,2020\n1.5,3.5\n"), HasSubstr("pass --skip-rows 1"));
  EXPECT_THAT(notes_on("a,1\n% b,3\n"), HasSubstr("start of a label in 1 row, from row 2"));
  EXPECT_THAT(notes_on("x,y,z\n1,2,\n3,4,\n"), HasSubstr("columns from 3 on"));
  EXPECT_THAT(notes_on("1.0e+03 *\n1 2\n"), HasSubstr("multiplied all values by 1e+03"));
  EXPECT_EQ(notes_on("1,2\n3,4\n\n"), "");
}

TEST(Delimited, NeverTakesAMistypedNumberForAName) {
  for (const std::string typo : {"1.2.3", "2x", "O.5", "l2", "1e", "--1", "$5", "5%", "(5)", "x1.5", "1e999",
                                 "NA", "#DIV/0!", "10-100", "0.4-10", "1d", "1d2d3", "£5", "\2435"}) {
    SCOPED_TRACE(typo);
    EXPECT_THAT(refusal_of(typo + "\n2\n3\n"), HasSubstr("row 1, column 1"));
    EXPECT_THAT(refusal_of(typo + ",2\n3,4\n"), HasSubstr("row 1, column 1"));
    EXPECT_THAT(refusal_of(typo + ",2,3\n"), HasSubstr("row 1, column 1"));
    EXPECT_THAT(refusal_of("1," + typo + "\n3,4\n"), HasSubstr("row 1, column 2"));
    EXPECT_THAT(refusal_of("1\n2\n\n" + typo + "\n"), HasSubstr("row 4, column 1"));
  }
}

TEST(Delimited, RefusesWithThePlace) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"1,,3\n", "row 1, column 2: the cell is empty"},
      {",2,3\n4,5,6\n", "row 1, column 1: the cell is empty"},
      {"1\t2\t3\n4\t\t6\n", "row 2, column 2: the cell is empty"},
      {"1,2,3\n4,5,\n", "row 2, column 3: this row has 2 values, and row 1 has 3"},
      {"1 2\n3 4\n5 6 7\n", "row 3, column 3"},
      {"1,2,x\n3,4,y\n5,6,7\n", "row 1, column 3"},
      {"1,5;2\n3;4.5\n", "row 2, column 2: '4.5' does not fit the decimal comma"},
      {"1,2\n\nSecond\n3,4\n", "row 3, column 1: 'Second' stands between"},
      {"# name: A\n# type: matrix\n1 2\n# name: B\n# type: matrix\n3 4\n", "not one full matrix"},
      {"# name: A\n# type: diagonal matrix\n1\n1\n", "not one full matrix"},
      {"about 1.5\t2\n3\t4\n5\t6\n", "row 1, column 1: 'about 1.5' is not a number"},
      {"about 1.5 2\n3 4\n5 6\n", "row 1, column 1: 'about' is not a number"},
      {",x,y\na,,\nb,3,4\n", "row 2, column 2: it has no value"},
      {"a,1,2\n#2,NA,4\n", "row 2, column 2: 'NA' is a missing value"},
      {",x,y\n,1.5,2\nb,3,4\n", "row 2, column 1: this can be read in two ways; if row 2 is a header"},
      {"Author,Bob\n1,2,3\n4,5,6\n",
       "row 2, column 1: this can be read in two ways; if column 1 holds labels"},
      {"1\240234,5;2\n", "save the file as UTF-8"},
      {"", "no numbers"},
      {"x,y\n", "no numbers"},
      {"PK\x03\x04", "zip"},
  };
  for (const auto& [text, message] : cases) EXPECT_THAT(refusal_of(text), HasSubstr(message)) << text;
}

TEST(Delimited, AmbiguityIsSettledByTheFlagThatTheMessageNames) {
  const std::string thousands = "1,234\t2\n";
  EXPECT_THAT(refusal_of(thousands), AllOf(HasSubstr("row 1, column 1"), HasSubstr("--decimal")));
  EXPECT_EQ(values_in(thousands, {.decimal = DecimalMark::point}), (Table{{1234, 2}}));
  EXPECT_EQ(values_in(thousands, {.decimal = DecimalMark::comma}), (Table{{1.234, 2}}));

  const std::string column = "1,05\n2,5\n";
  EXPECT_THAT(refusal_of(column), HasSubstr("--decimal"));
  EXPECT_EQ(values_in(column, {.decimal = DecimalMark::comma}), (Table{{1.05}, {2.5}}));
  EXPECT_EQ(values_in(column, {.decimal = DecimalMark::point}), (Table{{1, 5}, {2, 5}}));

  const std::string header = "0,1\n2.5,3.5\n";
  EXPECT_THAT(refusal_of(header), HasSubstr("--skip-rows 1"));
  EXPECT_EQ(values_in(header, {.skip_rows = 1}), (Table{{2.5, 3.5}}));
  EXPECT_EQ(values_in(header, {.skip_rows = 0}), (Table{{0, 1}, {2.5, 3.5}}));

  const std::string index = "0,2.5\n1,3.5\n";
  EXPECT_THAT(refusal_of(index), HasSubstr("--skip-cols 1"));
  EXPECT_EQ(values_in(index, {.skip_cols = 1}), (Table{{2.5}, {3.5}}));
  EXPECT_EQ(values_in(index, {.skip_cols = 0}), (Table{{0, 2.5}, {1, 3.5}}));
}

// The first row is read by the general path, and later ones by the fast path where it applies.
TEST(Delimited, ACellReadsTheSameInAnyRow) {
  std::mt19937 random(5);
  const std::vector<std::string> pieces{"1", "0", "23", "999999999", ".",  "-",   "+",
                                        "e", "j", "(",  ")",         "\"", "inf", "+4j"};
  const ReadOptions options{.skip_rows = 0, .skip_cols = 0, .decimal = DecimalMark::point};
  int accepted = 0;
  for (int trial = 0; trial < 3000; ++trial) {
    std::string cell;
    for (auto count = 1 + random() % 4; count > 0; --count) cell += pieces[random() % pieces.size()];
    const std::string first = "sep=;\n1;" + cell;
    const std::string second = (trial % 2 == 0 ? "sep=;\n1;1\n1;" : "sep=;\n1;1j\n1+0j;") + cell;
    const bool is_accepted = refusal_of(first, options) == "accepted as 1 x 2";
    ASSERT_EQ(refusal_of(second, options) == "accepted as 2 x 2", is_accepted) << cell;
    if (!is_accepted) continue;
    ++accepted;
    EXPECT_EQ(values_in(second, options)[1][1], values_in(first, options)[0][1]) << cell;
  }
  EXPECT_GT(accepted, 300);
}

TEST(Delimited, ReadsPastWhatItSampled) {
  std::string whole_numbers;
  for (int row = 0; row < 500; ++row) whole_numbers += "7;8\n";
  EXPECT_EQ(values_in(whole_numbers + "1,5;2\n").back(), (std::vector<Scalar>{1.5, 2}));
  EXPECT_EQ(values_in(whole_numbers + "1;2i\n").at(499), (std::vector<Scalar>{7, 8}));
  EXPECT_THAT(refusal_of(whole_numbers + "1;2x\n"), HasSubstr("row 501, column 2"));
  EXPECT_THAT(refusal_of(whole_numbers, {.memory_bytes = 4000}), HasSubstr("of memory"));
}

}  // namespace
}  // namespace hetero::cli
