#include "executor/call_log.hpp"

#include <fmt/format.h>

#include <cstdio>

namespace hetero::detail {

CallLog::~CallLog() {
  if (level_ != Log::summary || calls_ == 0) return;
  try {
    std::string line = fmt::format("hetero: {} calls in {:.3g} s", calls_, seconds_);
    for (const auto& [place, worker] : busy_seconds_)
      line += fmt::format("; {} busy for {:.3g} s", worker.first, worker.second);
    for (const auto& [routine, calls] : calls_by_routine_) line += fmt::format("; {} of {}", calls, routine);
    std::fputs((line + '\n').c_str(), stderr);
  } catch (const std::exception&) {
    // No memory to say it with.
  }
}

void CallLog::add(const Report& report) {
  const std::string& type = report.type;
  const char* letter = type == "f32"    ? "s"
                       : type == "f64"  ? "d"
                       : type == "c64"  ? "c"
                       : type == "c128" ? "z"
                       : type == "f16"  ? "h"
                       : type == "bf16" ? "b"
                                        : "";
  const std::string name = letter + report.operation;
  const std::lock_guard lock(mutex_);
  ++calls_by_routine_[name];
  ++calls_;
  seconds_ += report.seconds;
  for (std::size_t place = 0; place < report.workers.size(); ++place) {
    busy_seconds_[place].first = report.workers[place].name;
    busy_seconds_[place].second += report.workers[place].busy_seconds;
  }
  if (level_ != Log::calls) return;
  std::string line =
      fmt::format("hetero: {} {}x{}x{} in {:.3g} ms", report.operation == "gemm" ? report.type : name,
                  report.m, report.n, report.k, report.seconds * 1e3);
  for (const WorkerReport& worker : report.workers) {
    line += fmt::format("; {} {:.1f}%", worker.name, 100 * worker.share);
    if (const auto& why = worker.failure ? worker.failure : worker.idle_reason)
      line += fmt::format(" ({})", *why);
  }
  std::fputs((line + '\n').c_str(), stderr);
}

}  // namespace hetero::detail
