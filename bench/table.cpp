#include "table.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>

#include "timing.hpp"

namespace bench {
namespace {

struct Row {
  const Contender* contender = nullptr;
  Sample sample;      // the last round's, with the median time of all
  double spread = 0;  // from the fastest round to the slowest, as a part of the median
};

Row summarise(const Result& result) {
  std::vector<double> times;
  times.reserve(result.samples.size());
  for (const Sample& sample : result.samples) times.push_back(sample.seconds);
  Row row{result.contender, result.samples.back()};
  row.sample.seconds = median(times);
  const auto [least, most] = std::ranges::minmax(times);
  row.spread = (most - least) / row.sample.seconds;
  return row;
}

template <class Predicate>
const Row* fastest_row(const std::vector<Row>& rows, Predicate wanted) {
  const Row* fastest = nullptr;
  for (const Row& row : rows) {
    if (wanted(*row.contender) && (fastest == nullptr || row.sample.seconds < fastest->sample.seconds)) {
      fastest = &row;
    }
  }
  return fastest;
}

const Row* row_named(const std::vector<Row>& rows, const std::string& name) {
  return fastest_row(rows, [&](const Contender& contender) { return contender.name == name; });
}

std::string format_seconds(double seconds) {
  return seconds < 1e-3 ? fmt::format("{:.4g} us", seconds * 1e6) : fmt::format("{:.4g} ms", seconds * 1e3);
}

std::string format_ratio(const std::optional<double>& ratio) {
  return ratio ? fmt::format("{:.2f}", *ratio) : "";
}

std::string format_row(const Product& product, const Row& row, const std::vector<Row>& rows, const Row* peer,
                       const std::optional<Floor>& floor) {
  const Sample& sample = row.sample;
  const bool host_to_host = row.contender->role != Role::resident;
  std::string notes = sample.setting;
  if (const Row* rival = row_named(rows, row.contender->rival)) {
    notes += fmt::format("{}{:.2f}x {}{}", notes.empty() ? "" : "; ",
                         rival->sample.seconds / sample.seconds / sample.cores, rival->contender->name,
                         sample.cores > 1 ? " per core" : "");
  }
  return fmt::format("  {:<18} {:>9} {:>5.0f}% {:>9.1f} {:>5} {:>6} {:>6} {:>8}  {}\n", row.contender->name,
                     format_seconds(sample.seconds), row.spread * 100, product.gflop() / sample.seconds,
                     format_ratio(sample.share),
                     host_to_host && peer ? format_ratio(peer->sample.seconds / sample.seconds) : "",
                     host_to_host && floor ? format_ratio(floor->seconds / sample.seconds) : "",
                     sample.error ? fmt::format("{:.1e}", *sample.error) : "", notes);
}

// How the adaptive split fares against what a user could have chosen.
std::string format_verdict(const std::vector<Row>& rows) {
  const Row* adaptive = row_named(rows, "hetero");
  const Row* side = fastest_row(rows, [](const Contender& contender) { return contender.group == "sides"; });
  if (adaptive == nullptr || side == nullptr) return "";
  const auto part_of = [&](const Row* row) { return row->sample.seconds / adaptive->sample.seconds; };
  std::string text =
      fmt::format("  adaptive: {:.2f} of the better side ({})", part_of(side), side->contender->name);
  const Row* cpu = row_named(rows, "split=0");
  const Row* devices = row_named(rows, "split=1");
  if (cpu != nullptr && devices != nullptr) {
    text += fmt::format(", {:.2f} of the sides' sum", 1 / (1 / part_of(cpu) + 1 / part_of(devices)));
  }
  const Row* fixed =
      fastest_row(rows, [](const Contender& contender) { return contender.name.starts_with("split="); });
  return text +
         fmt::format(", {:.2f} of the best fixed split ({})\n", part_of(fixed), fixed->contender->name);
}

}  // namespace

std::string format_table(const Product& product, const std::vector<Result>& results,
                         const std::optional<Ceilings>& ceilings) {
  std::vector<Row> rows;
  std::string failures;
  for (const Result& result : results) {
    if (result.failure) {
      failures += fmt::format("  {:<18} FAILED: {}\n", result.contender->name, *result.failure);
    } else if (!result.samples.empty()) {
      rows.push_back(summarise(result));
    }
  }
  const Row* peer =
      fastest_row(rows, [](const Contender& contender) { return contender.role == Role::peer; });
  const Row* resident = row_named(rows, "cublas-resident");
  std::optional<Floor> floor;
  if (ceilings && resident != nullptr) floor = floor_of(product, *ceilings, resident->sample.seconds);

  std::string text = product.name();
  if (peer != nullptr) text += fmt::format("; best peer {}", peer->contender->name);
  if (floor) text += fmt::format("; floor {} ({})", format_seconds(floor->seconds), floor->limit);
  text += fmt::format("\n  {:<18} {:>9} {:>6} {:>9} {:>5} {:>6} {:>6} {:>8}\n", "", "time", "spread",
                      "GFLOP/s", "share", "/peer", "/floor", "error");
  for (const Row& row : rows) text += format_row(product, row, rows, peer, floor);
  return text + failures + format_verdict(rows);
}

std::string remark_on_openblas(std::string_view core, std::string_view cpu_kernel) {
  // A build for one processor writes its name in capitals.
  const auto is_among = [&](std::initializer_list<std::string_view> names) {
    const auto upper = [](unsigned char letter) { return std::toupper(letter); };
    return std::ranges::any_of(names,
                               [&](auto name) { return std::ranges::equal(name, core, {}, upper, upper); });
  };
  const bool has_avx512 = is_among({"SkylakeX", "Cooperlake", "SapphireRapids"});
  const bool has_avx2 = has_avx512 || is_among({"Haswell", "Zen"});
  const char* better = cpu_kernel == "avx512" && !has_avx512 ? "SkylakeX"
                       : cpu_kernel == "avx2" && !has_avx2   ? "Haswell"
                                                             : nullptr;
  std::string text = fmt::format("; {} kernels", core);
  if (better == nullptr) return text;
  return fmt::format("{}, which are OLDER THAN THIS CPU and flatter libhetero: set OPENBLAS_CORETYPE={}",
                     text, better);
}

}  // namespace bench
