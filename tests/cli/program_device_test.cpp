// The whole program, with whichever OpenCL device is listed first.
#include <map>

#include "program.hpp"

namespace hetero::cli {
namespace {

double share_of_device(const nlohmann::json& run) { return run.at("workers").at(1).at("share"); }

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

TEST_F(Program, TheDoctorTestsTheDevice) {
  const Outcome outcome = gemm("--doctor --devices 0 --type f32");
  EXPECT_THAT(outcome.out, AllOf(HasSubstr("Device 0: "),
                                 HasSubstr("f32, portable kernel: builds, passes its self-test")));
  EXPECT_EQ(outcome.status, outcome.out.find("PROBLEM") == std::string::npos ? 0 : 1);
}

TEST_F(Program, AFailedBuildIsShownByNameWithItsLog) {
  const nlohmann::json devices = gemm("--list-devices --json").json()["devices"];
  const auto pocl = std::find_if(devices.begin(), devices.end(), [](const nlohmann::json& device) {
    return device["platform"] == "Portable Computing Language";
  });
  ASSERT_NE(pocl, devices.end()) << "this test needs PoCL";
  const std::string broken =
      "POCL_EXTRA_BUILD_FLAGS=-Dget_group_id=no.such.name \"$gemm\" --cache off --type f32 --devices " +
      (*pocl)["index"].dump();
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
