#include <random>

#include "show/page.hpp"
#include "show/plots.hpp"
#include "show/svg.hpp"
#include "show/sweep_tables.hpp"
#include "show/tables.hpp"
#include "show/tracks.hpp"
#include "support.hpp"

namespace hetero::cli {
namespace {

// The CPU multiplies the left quarter of C, and a device the rest.
Run split_run(const std::string& device_name, double seconds = 0.5) {
  return {{"f64",
           100,
           100,
           10,
           seconds,
           50 / seconds,
           0.25,
           {{"CPU", WorkerKind::cpu, 2, "avx2", 0.25, 0.25, 0.125, {}, {}},
            {device_name, WorkerKind::opencl, 8, "portable", 0.75, 0.5, {}, {}, {}}}},
          {{0, Activity::multiply, 0, 0.25, 0, 0, 100, 25, 10},
           {1, Activity::multiply, 0, 0.4, 0, 25, 100, 75, 10},
           {1, Activity::merge, 0.4, 0.5, 0, 25, 100, 75, 10}}};
}

TEST(RunTable, NamesAMethodThatIsNotNativeAndThePartRedone) {
  Report report = split_run("GPU").report;
  WorkerReport& device = report.workers[1];
  device.method = "native";
  EXPECT_THAT(run_table_rows(1, report), AllOf(Not(HasSubstr("native")), Not(HasSubstr("redone"))));
  device.method = "residue";
  EXPECT_THAT(run_table_rows(1, report), testing::EndsWith("  residue\n"));
  device.redone = 0.00002;
  EXPECT_THAT(run_table_rows(1, report), testing::EndsWith("  residue  0.002% redone\n"));
}

TEST(Tracks, HoldEverySpanWithoutOverlap) {
  std::mt19937 random(3);
  Trace trace;
  for (int i = 0; i < 500; ++i) {
    const auto start = static_cast<double>(random() % 1000);
    trace.push_back(
        {i % 3, static_cast<Activity>(i % 5), start, start + static_cast<double>(random() % 100)});
  }
  std::size_t spans = 0;
  for (const Track& track : lay_out_tracks(trace)) {
    double free_from = 0;
    for (const Span& span : track.spans) {
      EXPECT_EQ(std::pair(span.worker, span.activity), std::pair(track.worker, track.activity));
      EXPECT_GE(span.start_seconds, free_from);
      free_from = span.end_seconds;
      ++spans;
    }
  }
  EXPECT_EQ(spans, trace.size());
  EXPECT_EQ(lay_out_tracks({{0, Activity::stage, 1, 2}, {0, Activity::stage, 0, 1}}).size(), 1);
}

TEST(RunTable, ShowsSpeedPredictionAndWhyAWorkerDidNothing) {
  Report report = split_run("GPU").report;
  EXPECT_THAT(run_table_rows(3, report),
              testing::ContainsRegex("3 +500.0 ms +250.0 ms +100.0 +CPU +25.0% +250.0 ms +125.0 ms +50.0\n"));
  report.workers[1].share = 0;
  report.workers[1].idle_reason = "too small";
  EXPECT_THAT(run_table_rows(1, report), HasSubstr("0.0%  idle: too small"));
  report.workers[1].failure = "CL_OUT_OF_RESOURCES";
  EXPECT_THAT(run_table_rows(1, report), HasSubstr("failed: CL_OUT_OF_RESOURCES"));
}

TEST(SweepSummary, ComparesMedians) {
  const auto taking = [](double seconds) { return split_run("GPU", seconds).report; };
  const Sweep sweep{{{0.0, {taking(0.1), taking(9), taking(8)}}, {1.0, {taking(3), taking(1), taking(2)}}},
                    {{}, {taking(1)}}};
  EXPECT_THAT(sweep_conclusion(sweep), HasSubstr("2.00 times the speed of the best fixed split, 1.0"));
  EXPECT_THAT(sweep_plot(sweep),
              AllOf(HasSubstr("at best 25.0 GFLOP/s, at 1.0"), HasSubstr("adaptive: 50.0 GFLOP/s, at 0.75")));
}

// The CPU alone reaches 10 GFLOP/s with 2 threads and 20 with 4, the devices 40, and the adaptive split 100.
Measurement swept(std::int64_t size) {
  const auto at = [](double share, double gflops, int threads = 2) {
    Report report = split_run("GPU", 50 / gflops).report;
    report.workers[0].share = 1 - share;
    report.workers[0].units = threads;
    report.workers[1].share = share;
    return SweepPoint{share, {report}};
  };
  return {"",
          Type::f64,
          size,
          {split_run("GPU")},
          Sweep{{at(0, 10), at(0.5, 50), at(1, 40)}, at(0.75, 100), at(0, 20, 4)}};
}

TEST(SweepSummary, ComparesWithTheCpuOnAllCores) {
  const Sweep sweep = *swept(100).sweep;
  EXPECT_THAT(sweep_table(sweep), testing::ContainsRegex("all cores +0.0% +2.50 s +20.0 "));
  EXPECT_THAT(sweep_conclusion(sweep),
              HasSubstr("5.00 times the speed of the CPU alone on all cores, with 4"));
  EXPECT_THAT(sweep_plot(sweep), HasSubstr("all cores: 20.0 GFLOP/s"));
  EXPECT_THAT(sweep_csv(sweep), HasSubstr("\nall cores,4,0.0000,2.5,20,20,20\n0.0,2,0.0000,5,10,10,10\n"));
}

TEST(SizeSummary, HoldsOnlyWhatRanAsItsNameSays) {
  std::vector measurements{swept(100), swept(200), swept(400)};
  measurements[1].sweep->all_cores.reset();
  measurements[2].sweep->fixed.back() = measurements[2].sweep->fixed.front();  // the device has failed
  EXPECT_THAT(size_csv(measurements), testing::EndsWith("\n100,20,40,50,100,0.5000,0.7500\n"
                                                        "200,10,40,50,100,0.5000,0.7500\n"
                                                        "400,20,,50,100,0.5000,0.7500\n"));
  EXPECT_THAT(size_table(measurements), testing::ContainsRegex("400 +20.0 +- +50.0 +50% +100.0 +75%\n"));
  // Each doubling of the size is one equal step, and the axis reaches 120 GFLOP/s.
  EXPECT_THAT(size_plot(measurements), AllOf(HasSubstr(R"(points="100.0,85.0 400.0,85.0 700.0,85.0 ")"),
                                             HasSubstr(R"(points="100.0,220.0 400.0,220.0 ")")));
}

TEST(RunTable, SummarisesAllButTheFirstOfManyRuns) {
  std::vector<cli::Run> runs(5, split_run("GPU", 50));
  for (const double seconds : {1.0, 2.0, 0.5, 5.0, 0.25}) runs.push_back(split_run("GPU", seconds));
  EXPECT_EQ(unlisted_runs_summary(runs), "");
  runs.push_back(split_run("GPU", 0.1));
  runs.back().report.workers[1].share = 0.5;
  EXPECT_THAT(
      unlisted_runs_summary(runs),
      HasSubstr("Runs 6 to 11: 10.0 to 500.0 GFLOP/s, 50.0% to 75.0% on devices. Their median:\n  6 "));
}

TEST(TileMap, DrawsEachTileOnceAndToScale) {
  const std::string map = tile_map(split_run("GPU"));
  EXPECT_THAT(map, AllOf(HasSubstr(R"(x="70.00" y="40.00" width="105.00" height="420.00" fill="#0072b2")"),
                         HasSubstr(R"(x="175.00" y="40.00" width="315.00" height="420.00" fill="#e69f00")"),
                         Not(HasSubstr("multiply 100 x 75"))));
}

TEST(ReportPage, EscapesEveryName) {
  const std::string name = "<script>\"&\xFF";
  const auto run = split_run(name);
  const PageHead head{name, {name}, {{name, name}}, {{0, name, name, name, name}}};
  const Measurement measurement{
      name, Type::f64, 100, {run}, Sweep{{{0.5, {run.report}}}, {{}, {run.report}}}};
  for (const std::string& page : {report_page(head, {measurement}), doctor_page(head, name)}) {
    EXPECT_THAT(page, AllOf(Not(HasSubstr("<script")), Not(HasSubstr("\xFF")),
                            HasSubstr("&lt;script&gt;&quot;&amp;\uFFFD")));
  }
  EXPECT_EQ(escaped("矩阵 é"), "矩阵 é");
}

}  // namespace
}  // namespace hetero::cli
