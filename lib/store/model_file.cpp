// {"version": 1,
//  "rates": {WORKER: {"KIND SIZE INTENSITY": [[compute, upload, download, host, latency], ...]}},
//  "times": {WORKERS: {"KIND SIZE INTENSITY": [[CPU alone, ...], [devices alone, ...], [together, ...]]}}}
// A routine's times are those on the split backend, and those on the device backend.
#include "store/model_file.hpp"

#include <fmt/format.h>

#include <set>
#include <sstream>

#include "store/stored_json.hpp"

namespace hetero::detail {
namespace {

using Rows = std::vector<std::vector<double>>;

StoredJson throughput_file(const std::filesystem::path& cache) { return {cache, "throughput.json", 1}; }

// No worker needs an hour for one unit of anything; null, which is how NaN is written, fails too.
std::optional<Rows> rows_from(const nlohmann::json& json) {
  const auto is_row = [](const nlohmann::json& row) {
    return row.is_array() && std::all_of(row.begin(), row.end(), [](const nlohmann::json& number) {
             return number.is_number() && number.get<double>() >= 0 && number.get<double>() < 3600;
           });
  };
  if (!json.is_array() || !std::all_of(json.begin(), json.end(), is_row)) return std::nullopt;
  return json.get<Rows>();
}

template <class Add>
void for_each_entry(nlohmann::json& file, const std::string& section, Add add) {
  for (const auto& worker : StoredJson::object_in(file, section).items()) {
    for (const auto& entry : worker.value().items()) {
      ShapeClass shape;
      std::istringstream words(entry.key());
      words.imbue(std::locale::classic());
      const auto rows = rows_from(entry.value());
      constexpr int largest_class = 1000;
      if (words >> shape.kind >> shape.size >> shape.intensity && rows &&
          std::abs(double(shape.size)) < largest_class && std::abs(double(shape.intensity)) < largest_class) {
        add(worker.key(), shape, *rows);
      }
    }
  }
}

Rows rows_of(const History<Rates>& history) {
  Rows rows;
  for (const Rates& rates : history.samples) {
    auto& row = rows.emplace_back();
    for (const auto field : rate_fields) row.push_back(rates.*field);
  }
  return rows;
}

Rows rows_of(const RouteTimes& times) {
  Rows rows;
  for (const auto& history : times) rows.push_back(history.samples);
  return rows;
}

bool is_news(const History<Rates>& history) { return history.fresh > 0; }
bool is_news(const RouteTimes& times) { return std::ranges::any_of(times, &History<double>::fresh); }

// What this process has only loaded may since have been measured by another.
template <class Table>
void put(nlohmann::json& section, const Table& table) {
  for (const auto& [worker, classes] : table) {
    for (const auto& [shape, entry] : classes) {
      if (!is_news(entry)) continue;
      StoredJson::object_in(
          section, worker)[fmt::format("{} {} {}", shape.kind, shape.size, shape.intensity)] = rows_of(entry);
    }
  }
}

// Once there are too many jobs, those go that this process does not remember.
void limit_jobs(nlohmann::json& section, const Model& model) {
  const auto kind_of = [](const std::string& key) { return key.substr(0, key.find(' ')); };
  std::set<std::string> forgotten;
  for (const auto& worker : section.items()) {
    for (const auto& entry : worker.value().items()) {
      if (entry.key().starts_with(job_prefix)) forgotten.insert(kind_of(entry.key()));
    }
  }
  if (forgotten.size() <= 4 * jobs_remembered) return;
  for (const std::string& kind : model.jobs) forgotten.erase(kind);
  std::erase_if(section.get_ref<nlohmann::json::object_t&>(),
                [&](auto& worker) { return !worker.second.is_object(); });
  for (auto& worker : section) {
    std::erase_if(worker.get_ref<nlohmann::json::object_t&>(),
                  [&](const auto& entry) { return forgotten.contains(kind_of(entry.first)); });
  }
  std::erase_if(section.get_ref<nlohmann::json::object_t&>(),
                [](const auto& worker) { return worker.second.empty(); });
}

}  // namespace

void load_model(const std::filesystem::path& cache, Model& model) {
  if (cache.empty()) return;
  auto file = throughput_file(cache).read();
  std::set<std::string> jobs;
  constexpr double fastest = 1e-20;  // seconds per unit of work; 0 would mean infinitely fast
  for_each_entry(file, "rates", [&](const std::string& worker, const ShapeClass& shape, const Rows& rows) {
    auto& history = model.rates[worker][shape];
    if (!history.samples.empty()) return;
    for (const auto& row : rows) {
      if (row.size() == rate_fields.size() && row[0] > fastest)
        history.add({row[0], row[1], row[2], row[3], row[4]});
    }
    history.fresh = 0;
    if (shape.kind.starts_with(job_prefix)) jobs.insert(shape.kind);
  });
  for_each_entry(file, "times", [&](const std::string& workers, const ShapeClass& shape, const Rows& rows) {
    auto& times = model.times[workers][shape];
    for (std::size_t i = 0; i < std::min(rows.size(), times.size()); ++i) {
      if (!times[i].samples.empty()) continue;
      for (const double sample : rows[i]) {
        if (sample > fastest) times[i].add(sample);
      }
      times[i].fresh = 0;
    }
  });
  for (const std::string& kind : model.jobs) jobs.erase(kind);
  model.jobs.insert(model.jobs.end(), jobs.begin(), jobs.end());
}

void save_model(const std::filesystem::path& cache, const Model& model) {
  throughput_file(cache).update([&](nlohmann::json& file) {
    put(StoredJson::object_in(file, "rates"), model.rates);
    put(StoredJson::object_in(file, "times"), model.times);
    for (const char* section : {"rates", "times"}) limit_jobs(file[section], model);
  });
}

}  // namespace hetero::detail
