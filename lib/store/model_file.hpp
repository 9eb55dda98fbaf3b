// Keeps the throughput model from one process to the next, in throughput.json.
#pragma once

#include <filesystem>

#include "schedule/model.hpp"

namespace hetero::detail {

// Adds the stored entries that `model` has no samples for. Those that make no sense are passed over.
void load_model(const std::filesystem::path& cache, Model& model);

void save_model(const std::filesystem::path& cache, const Model& model);

}  // namespace hetero::detail
