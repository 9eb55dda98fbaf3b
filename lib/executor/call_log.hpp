// The option `log`: a line for each call, or totals at the end, on standard error.
#pragma once

#include <hetero/options.hpp>
#include <hetero/report.hpp>
#include <map>
#include <mutex>

namespace hetero::detail {

class CallLog {
 public:
  explicit CallLog(Log level) : level_(level) {}
  CallLog(const CallLog&) = delete;
  CallLog& operator=(const CallLog&) = delete;
  ~CallLog();

  [[nodiscard]] bool enabled() const { return level_ != Log::off; }
  void add(const Report& report);

 private:
  Log level_;
  std::mutex mutex_;
  long long calls_ = 0;
  double seconds_ = 0;
  std::map<std::string, long long> calls_by_routine_;
  std::map<std::size_t, std::pair<std::string, double>> busy_seconds_;  // by place in the report
};

}  // namespace hetero::detail
