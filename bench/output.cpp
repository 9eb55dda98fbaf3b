#include "output.hpp"

#include <algorithm>
#include <stdexcept>

namespace bench {
namespace {

std::unique_ptr<benchmark::BenchmarkReporter> reporter_for(const std::string& format) {
  if (format == "console")
    return std::make_unique<benchmark::ConsoleReporter>(benchmark::ConsoleReporter::OO_None);
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"  // but still one of its formats
  if (format == "csv") return std::make_unique<benchmark::CSVReporter>();
#pragma GCC diagnostic pop
  return std::make_unique<benchmark::JSONReporter>();
}

}  // namespace

Output::Output(const OutputWishes& wishes) : wishes_(wishes) {
  SetErrorStream(&complaints_);
  if (!wishes.shows_tables) reporters_.push_back(benchmark::CreateDefaultDisplayReporter());
  if (wishes.file.empty()) return;
  // An older file stays whole until there is something to put in its place.
  if (!std::ofstream(wishes.file, std::ios::app)) throw std::invalid_argument("cannot write " + wishes.file);
  file_reporter_ = reporter_for(wishes.file_format);
  file_reporter_->SetOutputStream(&file_);
  file_reporter_->SetErrorStream(&file_);
  reporters_.push_back(file_reporter_.get());
}

bool Output::ReportContext(const Context& context) {
  first_case_ = cases_;
  if (cases_ == 0 && file_reporter_) file_.open(wishes_.file);
  return cases_ > 0 ||
         std::ranges::all_of(reporters_, [&](auto* each) { return each->ReportContext(context); });
}

void Output::ReportRuns(const std::vector<Run>& reported) {
  std::vector<Run> runs = reported;
  for (Run& run : runs) cases_ = std::max(cases_, (run.family_index += first_case_) + 1);
  const bool is_detail = runs.size() > 1 && runs.front().run_type == Run::RT_Iteration;
  for (benchmark::BenchmarkReporter* reporter : reporters_) {
    if (is_detail && wishes_.displays_aggregates_only && reporter != file_reporter_.get()) continue;
    reporter->ReportRuns(runs);
    reporter->GetOutputStream().flush();
  }
}

void Output::close() {
  if (cases_ == 0) return;
  for (benchmark::BenchmarkReporter* reporter : reporters_) reporter->Finalize();
  if (file_reporter_ && !file_.flush()) throw std::runtime_error("cannot write " + wishes_.file);
}

}  // namespace bench
