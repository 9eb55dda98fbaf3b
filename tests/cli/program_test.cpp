// The whole program, with no OpenCL device involved.
#include "program.hpp"

#include <hetero/hetero.hpp>

namespace hetero::cli {
namespace {

using testing::UnorderedElementsAre;

TEST_F(Program, PrintsHelpAndVersion) {
  const Outcome help = gemm("--help");
  EXPECT_EQ(help.status, 0);
  EXPECT_THAT(help.out, AllOf(HasSubstr("--device-memory"), HasSubstr("--doctor"), HasSubstr("Exit status")));
  EXPECT_EQ(gemm("--version").out, std::string("hetero_gemm ") + version() + "\n");
}

TEST_F(Program, VerifiesEachTypeAndPrintsOnlyJson) {
  for (const std::string type : {"f32", "f64", "c64", "c128", "f16", "bf16"}) {
    const Outcome outcome = gemm(
        "-m 70 -n 33 -k 129 --devices none --trans-a --alpha -0.1 --beta 3 --repeat 2 --verify --json "
        "--type " +
        type);
    ASSERT_EQ(outcome.status, 0) << outcome.err;
    EXPECT_EQ(outcome.err, "");
    const nlohmann::json json = outcome.json();
    EXPECT_EQ(json["verified"], true);
    ASSERT_EQ(json["runs"].size(), 2);
    const nlohmann::json& run = json["runs"][1];
    EXPECT_EQ(nlohmann::json({run["type"], run["m"], run["n"], run["k"]}),
              nlohmann::json({type, 70, 33, 129}));
  }
  EXPECT_EQ(gemm("--batch 9 --size 8 --type f16 --beta 2 --verify --json").json()["verified"], true);
  EXPECT_TRUE(gemm("--size 8 --json").json()["verified"].is_null());
  EXPECT_EQ(gemm("--size 8 -k 0 --verify --json").json()["verified"], true);
  EXPECT_EQ(gemm("--size 0 --verify --json --report r.html --devices none").json()["verified"], true);
}

TEST_F(Program, RoundsA16BitProductOnceAndWritesItAsNumPyCanReadIt) {
  folder.write("a.csv", "2048,1,1,1\n");
  const auto written = [&](const std::string& arguments, const std::string& name, double value) {
    EXPECT_EQ(gemm(arguments + " --verify -o " + name).status, 0) << arguments;
    EXPECT_EQ(values_in(folder.read(name)), Table{{value}}) << arguments;
    return folder.read(name);
  };
  // Sums of 16 bits would lose each 1. Alpha is a float, here far below the range of f16.
  folder.write("b.csv", "1\n1\n1\n1\n");
  EXPECT_THAT(written("a.csv b.csv --type f16", "h.npy", 2052), HasSubstr("f2'"));
  EXPECT_THAT(written("a.csv b.csv --type bf16", "b.npy", 2048), HasSubstr("f4'"));
  EXPECT_THAT(written("h.npy h.npy --type f16 --alpha 1e-8", "c.npy", 1380 * 0x1p-15), HasSubstr("f2'"));
  EXPECT_THAT(written("h.npy h.npy", "c.npy", 2052 * 2052), HasSubstr("f4'"));
}

TEST_F(Program, FlagsOverrideTheEnvironment) {
  const auto threads = [&](const std::string& flags) {
    return shell("HETERO_OPTIONS='threads=3 devices=none' \"$gemm\" --size 300 --json " + flags)
        .json()["runs"][0]["workers"][0]["units"];
  };
  EXPECT_EQ(threads(""), 3);
  EXPECT_EQ(threads("--threads 1"), 1);
}

TEST_F(Program, BadUsageExitsWith2AndNamesTheCause) {
  folder.write("a.csv", "1,2,3\n4,5,6\n");
  folder.write("z.csv", "1i,2,3\n");
  folder.write("big.csv", "70000\n");
  folder.write("list.mtx", "2 2 1\n1 1 5\n");
  const std::vector<std::pair<std::string, std::string>> cases{
      {"--frobnicate", "--frobnicate"},
      {"--size -3", "whole number"},
      {"-m 3", "all of -m, -n and -k"},
      {"--size 9999999", "would need 2.1 PiB"},
      {"--size 4,,8", "each size in --size"},
      {"--size 1,024", "without a comma"},
      {"--size 4,8 -m 1 -n 1 -k 1", "nothing to vary"},
      {"--size 4,8 -o sweep.csv", "--report sweep.csv"},
      {"--size 4,8 --trace t.json", "one size"},
      {"--doctor --report d.svg", ".html"},
      {"--doctor --report missing/d.html", "cannot write"},
      {"--tune --report t.html", "does not go with --report"},
      {"--size 4 --repeat 0", "from 1 up"},
      {"--size 4 --type f8", "f32, f64, c64, c128, f16 or bf16"},
      {"--size 4 --emulation yes", "auto, on or off"},
      {"big.csv big.csv --type f16", "big.csv: f16 cannot hold the large value in row 1, column 1"},
      {"--size 4 --split 1.5", "from 0 to 1"},
      {"--size 4 --type f32 --alpha 1e99", "range of f32"},
      {"--size 4 --type f64 --alpha 1+2i", "c64"},
      {"--size 4 --sweep --devices none", "needs an OpenCL device"},
      {"--doctor --size 4", "--doctor does not go with --size"},
      {"--doctor --tune", "does not go with"},
      {"a.csv", "two matrix files"},
      {"a.csv b.csv", "b.csv: No such file"},
      {"a.csv .", "Is a directory"},
      {"a.csv list.mtx", "banner is missing"},
      {"a.csv z.csv",
       "a.csv (2 x 3) by z.csv (1 x 3): 3 columns against 1 row; they would fit with --trans-b"},
      {"a.csv z.csv --trans-b --type f64", "z.csv: f64 cannot hold the complex value in row 1, column 1"},
      {"a.csv a.csv --trans-b --beta 1", "--c FILE"},
      {"a.csv a.csv --trans-b --beta 1 --c z.csv", "z.csv is 1 x 3"},
      {"a.csv a.csv --trans-b --skip-rows 0,0,0", "each of the 2 files"},
      {"a.csv a.csv --trans-b --totals yes", "--totals needs skip or keep"},
      {"a.csv a.csv --trans-b -o missing/c.csv", "cannot write missing/c.csv"},
      {"a.csv a.csv --trans-b -o c.xlsx", "the formats are"},
      {"a.csv a.csv --trans-b --trace ./a.csv", "would be overwritten"},
  };
  for (const auto& [arguments, cause] : cases) {
    const Outcome outcome = gemm(arguments);
    EXPECT_EQ(outcome.status, 2) << arguments;
    EXPECT_THAT(outcome.err, HasSubstr(cause)) << arguments;
  }
}

TEST_F(Program, AListOfSizesRunsEachInRisingOrder) {
  const nlohmann::json json = gemm("--size '30, 10,20,10' -k 7 --verify --json").json();
  EXPECT_EQ(json["verified"], true);
  ASSERT_EQ(json["sizes"].size(), 3);
  for (int index = 0; index < 3; ++index) {
    const nlohmann::json& run = json["sizes"][index]["runs"][0];
    EXPECT_EQ(nlohmann::json({run["m"], run["k"]}), nlohmann::json({10 * index + 10, 7}));
  }
  ASSERT_EQ(gemm("--size 10,20 --devices none --report t.csv").status, 0);
  EXPECT_THAT(folder.read("t.csv"), testing::ContainsRegex("\n10,[0-9][^,]*,,,,,\n20,"));
}

TEST_F(Program, AListThatCannotFitIsRefusedBeforeAnythingRuns) {
  const Outcome outcome = gemm("--size 8,9999999,16 --sweep --report r.html");
  EXPECT_EQ(outcome.status, 2);
  EXPECT_EQ(outcome.out, "");
  EXPECT_THAT(outcome.err, HasSubstr("would need 2.1 PiB"));
}

TEST_F(Program, ManyRunsAreSummarisedButAllAreInTheJson) {
  const std::string arguments = "--size 8 --devices none --repeat 200";
  const Outcome outcome = gemm(arguments + " --report r.html");
  EXPECT_LT(std::ranges::count(outcome.out, '\n'), 20);
  for (const std::string& text : {outcome.out, folder.read("r.html")})
    EXPECT_THAT(text, AllOf(HasSubstr("\n  5 "), HasSubstr("Runs 6 to 200: ")));
  EXPECT_EQ(gemm(arguments + " --json").json()["runs"].size(), 200);
}

TEST_F(Program, MultipliesFilesOfAnyFormat) {
  folder.write("矩阵 A.csv", "x;y\n1;2,5\n3;4\n");
  folder.write("b", "%%MatrixMarket matrix coordinate real general\n2 2 3\n1 1 2\n1 2 1\n2 2 -2\n");
  folder.write("c.txt", "10 20\n30 40\n");
  const Outcome printed = gemm("'矩阵 A.csv' b");
  EXPECT_EQ(printed.out, "2  -4\n6  -5\n");
  EXPECT_THAT(printed.err, HasSubstr("矩阵 A.csv: skipped row 1"));
  EXPECT_EQ(gemm("'矩阵 A.csv' b --trans-a --trans-b --alpha 1+2i").out, "5+10j  -6-12j\n9+18j  -8-16j\n");
  EXPECT_EQ(shell("cat c.txt | \"$gemm\" /dev/stdin c.txt --skip-rows 1,auto").out, "1500  2200\n");
  folder.write("t.csv", ",x,y\n#a,1,2\nb,3,4\nAll,2,3\n");
  EXPECT_EQ(gemm("t.csv t.csv --comments on,off --totals keep,skip").out, "15  22\n11  16\n");

  ASSERT_EQ(gemm("'矩阵 A.csv' b --c c.txt --beta 0.5 --repeat 3 --verify -o c.txt").status, 0);
  EXPECT_EQ(folder.read("c.txt"), "7.0 6.0\n21.0 15.0\n");
}

TEST_F(Program, TheTypeFollowsTheFilesAndAVectorStaysOne) {
  const Matrix vector = converted(read_string("1\n2\n").matrix, Type::f32);
  write_matrix_file(folder.path("v.npy"), vector, {2});
  write_matrix_file(folder.path("a.npy"), converted(read_string("1 2\n3 4\n").matrix, Type::f32), {2, 2});
  folder.write("z.csv", "1i\n2\n");
  EXPECT_EQ(gemm("a.npy z.csv --json").json()["runs"][0]["type"], "c128");
  EXPECT_EQ(gemm("v.npy v.npy").out, "5\n");
  ASSERT_EQ(gemm("v.npy a.npy -o v.npy").status, 0);
  const Reading result = read_matrix_file(folder.path("v.npy"));
  EXPECT_TRUE(result.is_vector);
  EXPECT_EQ(result.matrix.type, Type::f32);
  EXPECT_EQ(table_of(result.matrix), (Table{{7}, {10}}));
}

TEST_F(Program, AResultThatFailsItsCheckExitsWith1AndIsNotWritten) {
  folder.write("a.csv", "1e30\n");  // its square is beyond f32
  const Outcome outcome = gemm("a.csv a.csv --type f32 --verify --json -o c.csv");
  EXPECT_EQ(outcome.status, 1);
  EXPECT_EQ(outcome.json()["verified"], false);
  EXPECT_THAT(outcome.err, HasSubstr("row 1, column 1 is inf"));
  EXPECT_THAT(folder.names(), UnorderedElementsAre("a.csv"));
}

TEST_F(Program, AFailedWriteLeavesTheOlderFile) {
  folder.write("c.csv", "older");
  const Outcome outcome = shell("ulimit -f 16; \"$gemm\" --size 100 --devices none -o c.csv");
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, HasSubstr("cannot write c.csv"));
  EXPECT_EQ(folder.read("c.csv"), "older");
  EXPECT_THAT(folder.names(), UnorderedElementsAre("c.csv"));
  EXPECT_EQ(gemm("--size 4 --json >/dev/full").status, 1);
}

TEST_F(Program, CtrlCStopsTheRunAndLeavesTheOlderFile) {
  folder.write("c.npy", "older");
  const Outcome outcome = shell(
      "\"$gemm\" --size 600 --repeat 100000 --devices none -o c.npy >log &\n"
      "while kill -0 $! && ! grep -qs predicted log; do sleep 0.01; done; kill -INT $!; wait $!");
  EXPECT_EQ(outcome.status, 130);
  EXPECT_EQ(outcome.err, "hetero_gemm: interrupted\n");
  EXPECT_EQ(folder.read("c.npy"), "older");
  EXPECT_THAT(folder.names(), UnorderedElementsAre("c.npy", "log"));
}

TEST_F(Program, DoctorNamesAMissingLibrary) {
  folder.write("vendors/gone.icd", "libnot_installed.so\n");
  const Outcome outcome =
      shell("unset OCL_ICD_FILENAMES; OCL_ICD_VENDORS=$PWD/vendors \"$gemm\" --doctor --report d.html");
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.out, AllOf(HasSubstr("gone.icd"), HasSubstr("libnot_installed.so"),
                                 HasSubstr("no OpenCL platform")));
  EXPECT_THAT(folder.read("d.html"),
              AllOf(HasSubstr("hetero_gemm --doctor --report d.html"), HasSubstr("Processor"),
                    HasSubstr("libnot_installed.so"), HasSubstr("problems found")));
}

}  // namespace
}  // namespace hetero::cli
