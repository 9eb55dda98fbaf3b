#include <random>
#include <tuple>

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
           "     0    1        2\n0  1.5 -2.0  1000.25\n1  4.0  0.5     6.00",  // to_string
           "\"\",\"V1\",\"V2\",\"V3\"\n\"1\",1.5,-2,1000.25\n\"2\",4,0.5,6\n",  // R's write.csv
           "\"\";\"V1\";\"V2\";\"V3\"\n\"1\";1,5;-2;1000,25\n\"2\";4;0,5;6\n",  // write.csv2
           "\"V1\" \"V2\" \"V3\"\n\"1\" 1.5 -2 1000.25\n\"2\" 4 0.5 6\n",       // write.table
           "# name: A\n# type: matrix\n# rows: 2\n# columns: 3\n 1.5 -2 1000.25\n 4 0.5 6\n\n\n",  // Octave
           "Results for 2024\n1.5 -2 1000.25\n4 0.5 6\n",
           "My matrix,,,\n,,,\n,x,y,z\n\"a, b\",1.5,-2,1000.25\n\nc,4,0.5,6\n,,,\nThe end,,,\n",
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
  for (const std::string title : {"My matrix:\n", "My matrix\n\n", "Results, final, checked\n"}) {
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
  EXPECT_EQ(values_in("TRUE,FALSE\n"), (Table{{1, 0}}));
  EXPECT_EQ(values_in("-Inf,1e-999\n"), (Table{{-HUGE_VAL, 0}}));
  EXPECT_EQ(values_in("0.4-101 -0.25+101\n"), (Table{{4e-102, -2.5e100}}));
  EXPECT_EQ(values_in("1.5 - 2.0im\n"), (Table{{{1.5, -2}}}));
  EXPECT_TRUE(std::isnan(values_in("nan,NaN\n1,2\n").at(0).at(1).real()));
}

TEST(Delimited, NamesWhatItSkipped) {
  EXPECT_THAT(notes_on("# made today\nTitle\n;x;y\na;1,5;2\nb;1;1\nTotal;2,5;3\n\nThe end\n"),
              AllOf(HasSubstr("# made today"), HasSubstr("row 2 as a title"), HasSubstr("row 3"),
                    HasSubstr("column 1 as labels"), HasSubstr("decimal mark"), HasSubstr("row 'Total'"),
                    HasSubstr("The end")));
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
      {",1,4\n1,5,9\n2,6,5\n", "row 1, column 1: the cell is empty"},
      {"1\t2\t3\n4\t\t6\n", "row 2, column 2: the cell is empty"},
      {"1,2,3\n4,5,\n", "row 2, column 3: the cell is empty"},
      {"1,2,3\n4,5\n", "row 2, column 3: this row has 2 values, and row 1 has 3"},
      // pandas writes NaN as nothing.
      {"a,b,c\n1.5,2,\n3,4,\n", "row 2, column 3: the cell is empty"},
      {"a,b,c\n,1.5,2\n,3,4\n", "row 2, column 1: the cell is empty"},
      {",a,b\nx,,2\ny,,4\n", "row 2, column 2: the cell is empty"},
      {",0,1,2\n0,1.5,2,\n1,3,4,\n", "row 2, column 4: the cell is empty"},
      {"a,b,c,remark\n1.5,2,,ok\n3,4,,ok\n", "row 2, column 3: the cell is empty"},
      {"a,b\n1.5,2\n,\n3,4\n", "row 3: its cells are empty"},
      {"a,b\n,\n1.5,2\n3,4\n", "row 2: its cells are empty"},
      {"1\t2\n3\t4\n\t\n5\t6\n", "row 3: its cells are empty"},
      {"a\n1.5\n\"\"\n3\n", "row 3: its cells are empty"},
      {"1 2\n3 4\n5 6 7\n", "row 3, column 3"},
      {"1,2,x\n3,4,y\n5,6,7\n", "row 1, column 3"},
      {"1,5;2\n3;4.5\n", "row 2, column 2: '4.5' does not fit the decimal comma"},
      {"1,2\n\nSecond\n3,4\n", "row 3, column 1: 'Second' stands between"},
      {"about 1.5\t2\n3\t4\n5\t6\n", "row 1, column 1: 'about 1.5' is not a number"},
      {"about 1.5 2\n3 4\n5 6\n", "row 1, column 1: 'about' is not a number"},
      {",x,y\na,,\nb,3,4\n", "row 2, column 2: it has no value"},
      {"1\240234,5;2\n", "save the file as UTF-8"},
      {"", "no numbers"},
      {"x,y\n", "no numbers"},
      {"PK\x03\x04", "zip"},
  };
  for (const auto& [text, message] : cases) EXPECT_THAT(refusal_of(text), HasSubstr(message)) << text;
}

TEST(Delimited, AsksNothingAboutOrdinaryMatrices) {
  const std::vector<std::pair<std::string, Table>> cases{
      {"1,5\n2,25\n", {{1, 5}, {2, 25}}},
      {"0,1\n1,0\n", {{0, 1}, {1, 0}}},
      {"1,2,3\n2,4,6\n3,6,9\n", {{1, 2, 3}, {2, 4, 6}, {3, 6, 9}}},
      {"1,2,3\n4.5,5.5,6.5\n", {{1, 2, 3}, {4.5, 5.5, 6.5}}},
      {"0,1,2\n", {{0, 1, 2}}},
      {"0\n1\n2\n", {{0}, {1}, {2}}},
      {"2001,2002\n2003,2004\n", {{2001, 2002}, {2003, 2004}}},
      {"0.0,1.0,2.0\n1.0,5.5,7.0\n2.0,3.0,4.0\n", {{0, 1, 2}, {1, 5.5, 7}, {2, 3, 4}}},
      {"V1,V2,V3\n1,4,5\n2,5,7\n3,6,9\n", {{1, 4, 5}, {2, 5, 7}, {3, 6, 9}}},
      {"x,y\n1,0.5\n2,0.25\n3,0.125\n", {{1, 0.5}, {2, 0.25}, {3, 0.125}}},
      {"age,height\n30,1.75\n25,1.5\n41,2\n", {{30, 1.75}, {25, 1.5}, {41, 2}}},
      {",a,b,c\na,1,0,1\nb,0,1,1\nc,1,1,2\n", {{1, 0, 1}, {0, 1, 1}, {1, 1, 2}}},
      {"Ann,2.5,1,3\nBob,4,5,6\n", {{2.5, 1, 3}, {4, 5, 6}}},
  };
  for (const auto& [text, expected] : cases) EXPECT_EQ(values_in(text), expected) << text;
}

struct Answer {
  std::string flag;
  ReadOptions options;
  Table values;
};

void expect_question(const std::string& text, const Answer& first, const Answer& second) {
  SCOPED_TRACE(text);
  for (const Answer& answer : {first, second}) {
    EXPECT_THAT(refusal_of(text), HasSubstr(answer.flag));
    EXPECT_EQ(values_in(text, answer.options), answer.values);
  }
}

TEST(Delimited, AsksWhetherNumbersOnTopAreAHeader) {
  const std::vector<std::pair<std::string, Table>> cases{
      {"0,1\n2.5,3.5\n", {{0, 1}, {2.5, 3.5}}},
      {"0,1,2\n5,2,7\n3,4,1\n", {{0, 1, 2}, {5, 2, 7}, {3, 4, 1}}},
      {"0,1,2\n1.5,2.0,3.0\n", {{0, 1, 2}, {1.5, 2, 3}}},
      {"2019,2020\n1.5,2\n3,4\n", {{2019, 2020}, {1.5, 2}, {3, 4}}},
      {"2020 2010 2000\n7 8 9\n", {{2020, 2010, 2000}, {7, 8, 9}}},
      {"10,20,50\n1.5,2.5,3.5\n0.5,1.0,2.0\n", {{10, 20, 50}, {1.5, 2.5, 3.5}, {0.5, 1, 2}}},
      {"Region,2019,2020\nA,1.5,2\nB,3,4\n", {{2019, 2020}, {1.5, 2}, {3, 4}}},
      {"store,17,4,9\nA,1,2,3\n", {{17, 4, 9}, {1, 2, 3}}},
      {"dose;0,5;2,5\nA;1,5;2\n", {{0.5, 2.5}, {1.5, 2}}},
  };
  for (const auto& [text, all] : cases) {
    expect_question(text, {"--skip-rows 0", {.skip_rows = 0}, all},
                    {"--skip-rows 1", {.skip_rows = 1}, {all.begin() + 1, all.end()}});
  }
  expect_question("Sales,Cost\n2019,2020\n3,4\n", {"--skip-rows 1", {.skip_rows = 1}, {{2019, 2020}, {3, 4}}},
                  {"--skip-rows 2", {.skip_rows = 2}, {{3, 4}}});
  expect_question(",x,y\n,1.5,2\nb,3,4\n", {"--skip-rows 1", {.skip_rows = 1}, {{1.5, 2}, {3, 4}}},
                  {"--skip-rows 2", {.skip_rows = 2}, {{3, 4}}});
}

TEST(Delimited, AsksWhetherNumbersOnTheLeftAreLabels) {
  const std::vector<std::tuple<std::string, int, Table>> cases{
      {"0,2.5\n1,3.5\n", 0, {{0, 2.5}, {1, 3.5}}},
      {"0,5\n1,3\n2,8\n", 0, {{0, 5}, {1, 3}, {2, 8}}},
      {"2019,1.5\n2020,3\n", 0, {{2019, 1.5}, {2020, 3}}},
      {"year,a,b\n2019,1.5,2\n2020,3,4\n", 0, {{2019, 1.5, 2}, {2020, 3, 4}}},
      {"Jahr,a\n2019,1\n2019,3\n", 0, {{2019, 1}, {2019, 3}}},
      {"id,a\n17,1\n4,3\n", 0, {{17, 1}, {4, 3}}},
      {"index,a\n0.5,1\n0.25,3\n", 0, {{0.5, 1}, {0.25, 3}}},
      {"subject,a\n1,7\n2,3\n3,5\n", 0, {{1, 7}, {2, 3}, {3, 5}}},
      {"name,user_id,a\nAnn,17,1.5\nBob,4,3\n", 1, {{17, 1.5}, {4, 3}}},
      {"site,dose,a\nA,10,1.5\nB,20,3\n", 1, {{10, 1.5}, {20, 3}}},
      {"site,plot,a\nA,20,1\nA,10,3\n", 1, {{20, 1}, {10, 3}}},
      {"Author,Bob\n1,2,3\n4,5,6\n", 0, {{1, 2, 3}, {4, 5, 6}}},
      {"My matrix\n1 2 3\n4 5 6\n", 0, {{1, 2, 3}, {4, 5, 6}}},
  };
  for (const auto& [text, labels, all] : cases) {
    Table rest;
    for (const auto& row : all) rest.emplace_back(row.begin() + 1, row.end());
    expect_question(text, {"--skip-cols " + std::to_string(labels), {.skip_cols = labels}, all},
                    {"--skip-cols " + std::to_string(labels + 1), {.skip_cols = labels + 1}, rest});
  }
  expect_question("id,year,a\n7,2019,1.5\n", {"--skip-cols 0", {.skip_cols = 0}, {{7, 2019, 1.5}}},
                  {"--skip-cols 2", {.skip_cols = 2}, {{1.5}}});
}

TEST(Delimited, TheAnswerToOneQuestionHidesNoOther) {
  const std::string text = "year,10,20,Total\n2019,1,2,3\n2020,3,4,7\n";
  EXPECT_THAT(refusal_of(text, {.skip_rows = 1}), HasSubstr("--skip-cols 1"));
  EXPECT_THAT(refusal_of(text, {.skip_cols = 1}), HasSubstr("--skip-rows 1"));
  EXPECT_EQ(values_in(text, {.skip_rows = 1, .skip_cols = 1}), (Table{{1, 2}, {3, 4}}));
  EXPECT_THAT(refusal_of("g,10,20\n7,1,2\n8,3,4\n", {.skip_cols = 1}), HasSubstr("--skip-rows 1"));
}

TEST(Delimited, AsksWhatACommaMeans) {
  const std::vector<std::tuple<std::string, Table, Table>> cases{
      {"1,234\t2\n", {{1234, 2}}, {{1.234, 2}}},
      {"1,05\n2,5\n", {{1, 5}, {2, 5}}, {{1.05}, {2.5}}},
      {"-0,5\n2,5\n", {{0, 5}, {2, 5}}, {{-0.5}, {2.5}}},
      {"\"x\"\n1,5\n2,25\n", {{1, 5}, {2, 25}}, {{1.5}, {2.25}}},
      {"weight\n7,5\n-2,25\n", {{7, 5}, {-2, 25}}, {{7.5}, {-2.25}}},
  };
  for (const auto& [text, with_point, with_comma] : cases) {
    expect_question(text, {"--decimal point", {.decimal = DecimalMark::point}, with_point},
                    {"--decimal comma", {.decimal = DecimalMark::comma}, with_comma});
  }
}

TEST(Delimited, AsksWhetherAMarkedRowIsAComment) {
  for (const char* text : {"g,x,y\na,1.5,2\n% b,3,4\n", ",x,y\n0,1.5,2\n#1,3,4\n"}) {
    expect_question(text, {"--comments on", {.has_comments = true}, {{1.5, 2}}},
                    {"--comments off", {.has_comments = false}, {{1.5, 2}, {3, 4}}});
  }
}

TEST(Delimited, LeavesOutTotalsWhoseNamesAndSumsAgree) {
  for (const char* text : {
           "g,a,b,All\nx,1.5,2,3.5\ny,3,4,7\nAll,4.5,6,10.5\n",
           "\"a\" \"b\" \"Sum\"\n\"x\" 1.5 2 3.5\n\"y\" 3 4 7\n\"Sum\" 4.5 6 10.5\n",
           "a,1.5,2\nb,3,4\nTOTAL:,4.5,6\n",
           "a;b;Row total\n1,5;2;3,5\n3;4;7\n",
           "g,h,a,b\nx,u,1.5,2\ny,v,3,4\nAll,,4.5,6\n",
           "g,a,b\nx,1.5,2\nx Total,1.5,2\ny,3,4\ny Total,3,4\nGrand Total,4.5,6\n",
       }) {
    EXPECT_EQ(values_in(text), (Table{{1.5, 2}, {3, 4}})) << text;
  }
  EXPECT_EQ(values_in("g,a\nx,0.1\ny,0.2\nSum,0.3\n"), (Table{{0.1}, {0.2}}));
  EXPECT_EQ(values_in("g,Total\nx,1\ny,2\n"), (Table{{1}, {2}}));
}

TEST(Delimited, AsksWhereOnlyTheNameOrOnlyTheSumsSpeakOfTotals) {
  const std::vector<std::pair<std::string, Table>> cases{
      {"g,a,b\nx,1.5,2\ny,3,4\nTotal,4.5,7\n", {{1.5, 2}, {3, 4}, {4.5, 7}}},
      {"g,a,b\nx,1.5,2\ny,3,4\nAll,2.25,3\n", {{1.5, 2}, {3, 4}, {2.25, 3}}},
      {"g,a,b\nx,1.5,2\ny,3,4\n合计,4.5,6\n", {{1.5, 2}, {3, 4}, {4.5, 6}}},
      {"g,a,b\nTotal,4.5,6\nx,1.5,2\ny,3,4\n", {{4.5, 6}, {1.5, 2}, {3, 4}}},
      {"g,a,b\nAll,9,9\nx,1.5,2\ny,3,4\n", {{9, 9}, {1.5, 2}, {3, 4}}},
      {"a,b,Mean\n1.5,2,1.75\n3,4,3.5\n", {{1.5, 2, 1.75}, {3, 4, 3.5}}},
  };
  for (const auto& [text, all] : cases) {
    expect_question(text, {"--totals keep", {.skips_totals = false}, all},
                    {"--totals skip", {.skips_totals = true}, {{1.5, 2}, {3, 4}}});
  }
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
