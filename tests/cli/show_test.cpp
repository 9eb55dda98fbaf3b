#include <random>

#include "show/page.hpp"
#include "show/plots.hpp"
#include "show/svg.hpp"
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

TEST(TileMap, DrawsEachTileOnceAndToScale) {
  const std::string map = tile_map(split_run("GPU"));
  EXPECT_THAT(map, AllOf(HasSubstr(R"(x="70.00" y="40.00" width="105.00" height="420.00" fill="#0072b2")"),
                         HasSubstr(R"(x="175.00" y="40.00" width="315.00" height="420.00" fill="#e69f00")"),
                         Not(HasSubstr("multiply 100 x 75"))));
}

TEST(ReportPage, EscapesEveryName) {
  const std::string name = "<script>\"&\xFF";
  const auto run = split_run(name);
  const std::string page = report_page({name,
                                        {{name, name}},
                                        {{0, name, name, name, name}},
                                        {run},
                                        Sweep{{{0.5, {run.report}}}, {{}, {run.report}}},
                                        name});
  EXPECT_THAT(page, AllOf(Not(HasSubstr("<script")), Not(HasSubstr("\xFF")),
                          HasSubstr("&lt;script&gt;&quot;&amp;\uFFFD")));
  EXPECT_EQ(escaped("矩阵 é"), "矩阵 é");
}

}  // namespace
}  // namespace hetero::cli
