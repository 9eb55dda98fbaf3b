// {"version": 1, "devices": {DEVICE: {"f64": {"kernel": "portable", "parameters": {"BLOCK_M": 64, ...}}}}}
#include "ops/gemm/tuning_file.hpp"

#include "store/stored_json.hpp"

namespace hetero::detail {
namespace {

StoredJson tuning_file(const std::filesystem::path& cache) { return {cache, "tuning.json", 1}; }

}  // namespace

std::optional<KernelSpec> load_tuning(const std::filesystem::path& cache, const Traits& device,
                                      const Arithmetic& arithmetic) {
  try {
    const auto entry = tuning_file(cache).read().at("devices").at(device.key()).at(arithmetic.method().key);
    KernelSpec spec;
    entry.at("kernel").get_to(spec.name);
    entry.at("parameters").get_to(spec.parameters);
    if (suits(spec, device, arithmetic)) return spec;
  } catch (const nlohmann::json::exception&) {
    // Not tuned.
  }
  return std::nullopt;
}

bool save_tuning(const std::filesystem::path& cache, const Traits& device, const Arithmetic& arithmetic,
                 const KernelSpec& spec) {
  return tuning_file(cache).update([&](nlohmann::json& file) {
    auto& entries = StoredJson::object_in(StoredJson::object_in(file, "devices"), device.key());
    entries[arithmetic.method().key] = {{"kernel", spec.name}, {"parameters", spec.parameters}};
  });
}

}  // namespace hetero::detail
