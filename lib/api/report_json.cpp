#include <hetero/report.hpp>
#include <nlohmann/json.hpp>

namespace hetero {

std::string to_json(const Report& report) {
  using Json = nlohmann::ordered_json;
  const auto or_null = [](const auto& value) { return value ? Json(*value) : Json(nullptr); };
  Json workers = Json::array();
  for (const WorkerReport& worker : report.workers) {
    workers.push_back({{"name", worker.name},
                       {"kind", worker.kind == WorkerKind::cpu ? "cpu" : "opencl"},
                       {"units", worker.units},
                       {"kernel", worker.kernel},
                       {"share", worker.share},
                       {"busy_seconds", worker.busy_seconds},
                       {"predicted_seconds", or_null(worker.predicted_seconds)},
                       {"idle_reason", or_null(worker.idle_reason)},
                       {"failure", or_null(worker.failure)}});
    if (worker.kind == WorkerKind::cpu) continue;
    workers.back()["method"] = worker.method;
    workers.back()["redone"] = worker.redone;
  }
  const Json json{{"type", report.type},
                  {"m", report.m},
                  {"n", report.n},
                  {"k", report.k},
                  {"seconds", report.seconds},
                  {"gflops", report.gflops},
                  {"predicted_seconds", or_null(report.predicted_seconds)},
                  {"workers", workers},
                  {"operation", report.operation}};
  // Drivers' names and logs are not always valid UTF-8.
  return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

}  // namespace hetero
