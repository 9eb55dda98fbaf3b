// Google Benchmark's output. Each product is a run of its own there, since the matrices of one may fill the
// machine, and this makes one document of all the runs.
#pragma once

#include <benchmark/benchmark.h>

#include <fstream>
#include <memory>
#include <sstream>

namespace bench {

struct OutputWishes {
  bool shows_tables = true;  // one as each product ends, in place of Google Benchmark's display
  bool displays_aggregates_only = false;
  std::string file{};
  std::string file_format = "json";
};

class Output : public benchmark::BenchmarkReporter {
 public:
  // Throws std::invalid_argument if the file cannot be written.
  explicit Output(const OutputWishes& wishes);

  bool ReportContext(const Context& context) override;
  void ReportRuns(const std::vector<Run>& reported) override;
  // After the last run. Throws if the file is incomplete.
  void close();

  // Of the runs in which the filter matched nothing, which is no fault while it matches in others.
  [[nodiscard]] std::string complaints() const { return complaints_.str(); }

 private:
  OutputWishes wishes_;
  std::ofstream file_;
  std::unique_ptr<benchmark::BenchmarkReporter> file_reporter_;
  std::vector<benchmark::BenchmarkReporter*> reporters_;
  std::ostringstream complaints_;
  // Each run counts its cases from 0, and compare.py sorts by that number.
  std::int64_t first_case_ = 0;
  std::int64_t cases_ = 0;
};

}  // namespace bench
