// The whole program, with whichever OpenCL device is listed first.
#include <map>

#include "program.hpp"

namespace hetero::cli {
namespace {

double share_of_device(const nlohmann::json& run) { return run.at("workers").at(1).at("share"); }

class ProgramOnPocl : public Program {
 protected:
  void SetUp() override {
    const nlohmann::json listing = gemm("--list-devices --json").json();
    for (const nlohmann::json& device : listing["devices"]) {
      if (device["platform"] == "Portable Computing Language") pocl = device["index"].dump();
    }
    ASSERT_NE(pocl, "") << "this test needs PoCL";
  }

  std::string pocl;  // its index
};

TEST_F(Program, ListsDevices) {
  const nlohmann::json devices = gemm("--list-devices --json").json()["devices"];
  ASSERT_FALSE(devices.empty());
  EXPECT_THAT(gemm("--list-devices").out, HasSubstr("0: " + devices[0]["name"].get<std::string>()));
  EXPECT_EQ(gemm("--size 64 --devices " + std::to_string(devices.size())).status, 2);
}

TEST_F(Program, TheDemoSplitsAndSaysHow) {
  const bool has_gpu = gemm("--list-devices --json").json()["devices"].at(0)["kind"] != "cpu";
  const Outcome demo = gemm("--repeat 1 --split 0.5");
  ASSERT_EQ(demo.status, 0) << demo.err;
  EXPECT_THAT(demo.out, AllOf(HasSubstr("OpenCL:"), HasSubstr(" 50.0%"), HasSubstr("Verified")));
  EXPECT_EQ(demo.out.starts_with("No GPU was found"), !has_gpu);
}

TEST_F(Program, ABatchIsSplitAndVerified) {
  const Outcome outcome =
      gemm("--batch 50 -m 9 -n 7 -k 5 --trans-a --beta 2 --devices 0 --split 0.5 --verify --json");
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  const nlohmann::json run = outcome.json()["runs"].back();
  EXPECT_EQ(outcome.json()["verified"], true);
  EXPECT_EQ(share_of_device(run), 0.5);
  EXPECT_NEAR(run["gflops"].get<double>() * run["seconds"].get<double>(), 50 * 2e-9 * 9 * 7 * 5, 1e-12);
  EXPECT_EQ(gemm("--batch 9 --size 8 --devices 0 --repeat 1 --report batch.html").status, 0);
  for (const char* bad :
       {"--batch -1 --size 8", "--batch 5", "--batch 5 --size 8 -o c.npy", "--batch 999999999 --size 999"})
    EXPECT_EQ(gemm(bad).status, 2) << bad;
}

TEST_F(Program, HalfPrecisionIsSplitAndVerified) {
  const Outcome outcome =
      gemm("--type bf16 -m 200 -n 130 -k 70 --beta 2 --devices 0 --split 0.5 --repeat 1 --verify --json");
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  const nlohmann::json run = outcome.json()["runs"][0];
  EXPECT_NEAR(share_of_device(run), 0.5, 0.01);
  EXPECT_EQ(run["operation"], "gemm");
  EXPECT_EQ(run["workers"][1]["method"], "half");
}

TEST_F(Program, EmulationIsTurnedOnAndOff) {
  for (const auto& [mode, method] : {std::pair("on", "split"), std::pair("off", "native")}) {
    const Outcome outcome = gemm(
        std::string("--size 200 --type f32 --devices 0 --split 0.5 --repeat 1 --verify --json --emulation ") +
        mode);
    ASSERT_EQ(outcome.status, 0) << outcome.err;
    const nlohmann::json run = outcome.json()["runs"][0];
    EXPECT_NEAR(share_of_device(run), 0.5, 0.01);
    EXPECT_EQ(run["workers"][1]["method"], method);
    EXPECT_LT(run["workers"][1]["redone"], 0.5);
  }
}

TEST_F(Program, TheTraceCoversTheProductAndNoTrackOverlaps) {
  const Outcome outcome = gemm(
      "-m 300 -n 200 -k 100 --type f32 --devices 0 --split 0.5 --repeat 2 --verify --json --trace t.json");
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_NEAR(share_of_device(outcome.json()["runs"][0]), 0.5, 0.01);

  constexpr int cpu_process = 2;
  const nlohmann::json trace = nlohmann::json::parse(folder.read("t.json"));
  std::map<int, double> track_ends;
  std::int64_t finished = 0;
  for (const nlohmann::json& event : trace["traceEvents"]) {
    if (event["ph"] != "X") continue;
    const double start = event["ts"];
    EXPECT_GE(start + 1e-4, track_ends[event["tid"]]);
    track_ends[event["tid"]] = start + event["dur"].get<double>();
    if (event["name"] != (event["pid"] == cpu_process ? "multiply" : "merge")) continue;
    const nlohmann::json& tile = event["args"];
    finished += tile["rows"].get<std::int64_t>() * tile["cols"].get<int>() * tile["depth"].get<int>();
  }
  EXPECT_EQ(finished, 2 * 300 * 200 * 100);
}

TEST_F(Program, ASweepRunsEachSplitAndTheReportPlotsIt) {
  ASSERT_EQ(gemm("--size 200 --type f32 --devices none -o '<b>.npy'").status, 0);
  const Outcome outcome = gemm("'<b>.npy' '<b>.npy' --devices 0 --repeat 1 --verify --json --report r.html");
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  const nlohmann::json sweep = outcome.json()["sweep"];
  ASSERT_EQ(sweep.size(), 12);
  for (int point = 0; point <= 10; ++point) {
    EXPECT_EQ(sweep[point]["split"], point / 10.0);
    EXPECT_NEAR(share_of_device(sweep[point]["runs"][0]), point / 10.0, 0.01);
  }
  EXPECT_EQ(sweep[11]["split"], "auto");
  EXPECT_THAT(folder.read("r.html"),
              AllOf(HasSubstr("&lt;b&gt;.npy"), Not(HasSubstr("<b>")), HasSubstr("adaptive: "),
                    HasSubstr("<title>multiply "), HasSubstr("Verified")));
}

TEST_F(Program, ASweepOverSizesGivesOnePage) {
  const bool has_gpu = gemm("--list-devices --json").json()["devices"].at(0)["kind"] != "cpu";
  const Outcome outcome = gemm("--size 64,128 --type f32 --repeat 1 --sweep --report 'my run.html'");
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_THAT(outcome.out, testing::ContainsRegex("best fixed +adaptive\n +64 .*%\n +128 .*%\n$"));
  const std::string page = folder.read("my run.html");
  for (const char* part :
       {"HETERO_OPTIONS=", " hetero_gemm --size 64,128 ", "--report &#39;my run.html&#39;", "Processor",
        "<title>Throughput against size", "split: f32, m = 64,", "split: f32, m = 128,"})
    EXPECT_THAT(page, HasSubstr(part));
  EXPECT_EQ(page.find("No GPU was found") != std::string::npos, !has_gpu);
}

TEST_F(Program, TheReportsNameChoosesItsFormat) {
  const auto report = [&](const std::string& sizes, const std::string& name, const std::string& note = "") {
    const Outcome outcome = gemm("--type f32 --devices 0 --repeat 1 --size " + sizes + " --report " + name);
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    EXPECT_THAT(outcome.err, HasSubstr(note));
    return folder.read(name);
  };
  using testing::StartsWith;
  EXPECT_THAT(report("64", "a.svg"), AllOf(StartsWith("<svg "), HasSubstr("against split")));
  EXPECT_THAT(report("32,64", "a.SVG"), AllOf(StartsWith("<svg "), HasSubstr("against size")));
  EXPECT_THAT(report("64", "a.csv"),
              AllOf(StartsWith("split,"), HasSubstr("\n0.5,"), HasSubstr("\nadaptive,")));
  EXPECT_THAT(report("32,64", "a.csv"), AllOf(StartsWith("size,"), HasSubstr("\n32,"), HasSubstr("\n64,")));
  EXPECT_THAT(report("64", "a.png", "a.png will be an HTML page"), StartsWith("<!DOCTYPE html>"));
}

TEST_F(Program, ASweepsOutputIsTheProductWithANoteOnTheReport) {
  const Outcome outcome = gemm("--size 64 --type f32 --devices 0 --repeat 1 --sweep -o sweep.csv");
  EXPECT_THAT(outcome.err, HasSubstr("--report sweep.csv"));
  EXPECT_EQ(read_matrix_file(folder.path("sweep.csv")).matrix.shape(), "64 x 64");
}

TEST_F(ProgramOnPocl, ASweepAlsoRunsTheCpuAloneOnAllCores) {
  const nlohmann::json cores =
      gemm("--size 200 --devices none --json").json()["runs"][0]["workers"][0]["units"];
  const nlohmann::json json =
      shell(
          "HETERO_OPTIONS=\"$HETERO_OPTIONS threads=1\" \"$gemm\" --size 200 --type f32 "
          "--repeat 2 --sweep --json --devices " +
          pocl)
          .json();
  EXPECT_EQ(json["sweep"][0]["runs"][0]["workers"][0]["units"], 1);
  ASSERT_EQ(json.at("all_cores").size(), 2);
  const nlohmann::json& workers = json["all_cores"][0]["workers"];
  ASSERT_EQ(workers.size(), 1);
  EXPECT_EQ(workers[0]["units"], cores);
}

TEST_F(Program, TheDoctorTestsTheDevice) {
  const Outcome outcome = gemm("--doctor --devices 0 --type f32");
  EXPECT_THAT(outcome.out,
              AllOf(HasSubstr("Device 0: "), HasSubstr("f32, portable kernel: builds, passes its self-test"),
                    HasSubstr("Verdict"), HasSubstr("f32 product, n = "), HasSubstr("f32 solve, n = "),
                    HasSubstr("s with the devices")));
  EXPECT_EQ(outcome.status, outcome.out.find("PROBLEM") == std::string::npos ? 0 : 1);
}

TEST_F(ProgramOnPocl, AFailedBuildIsShownByNameWithItsLog) {
  const std::string broken =
      "POCL_EXTRA_BUILD_FLAGS=-Dget_group_id=no.such.name \"$gemm\" --cache off --type f32 --devices " + pocl;
  const Outcome doctor = shell(broken + " --doctor");
  EXPECT_EQ(doctor.status, 1);
  EXPECT_THAT(doctor.out, AllOf(HasSubstr("CL_BUILD_PROGRAM_FAILURE"), HasSubstr("error: ")));

  const Outcome run = shell(broken + " --size 64 --split 0.5 --repeat 1 --verify --json");
  EXPECT_EQ(run.json()["verified"], true);
  EXPECT_THAT(run.err, HasSubstr("CL_BUILD_PROGRAM_FAILURE"));
}

TEST_F(Program, DumpsKernels) {
  ASSERT_EQ(gemm("--dump-kernels new/folder --devices 0 --type f32").status, 0);
  const std::string stem = "new/folder/device0-f32-portable";
  EXPECT_THAT(folder.read(stem + ".cl"), HasSubstr("kernel"));
  EXPECT_THAT(folder.read(stem + ".options"), HasSubstr("-D"));
  EXPECT_THAT(folder.names("new/folder"), testing::Contains("device0-f32-portable.log"));
  EXPECT_NE(folder.read(stem + ".bin") + folder.read(stem + ".ptx"), "");
}

}  // namespace
}  // namespace hetero::cli
