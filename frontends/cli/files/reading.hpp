// What every matrix reader takes and gives. Readers throw InputError; their caller adds the file's name.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/matrix.hpp"
#include "base/memory.hpp"

namespace hetero::cli {

enum class DecimalMark { point, comma };

// All but the last settle what a text file leaves open; unset, they are inferred.
struct ReadOptions {
  std::optional<std::int64_t> skip_rows{};
  std::optional<std::int64_t> skip_cols{};
  std::optional<DecimalMark> decimal{};
  std::optional<bool> skips_totals{};
  std::optional<bool> has_comments{};
  double memory_bytes = detail::available_memory();
};

struct Reading {
  Matrix matrix;
  std::vector<std::string> notes{};  // what was skipped or converted
  bool is_vector = false;            // a one-dimensional array, held as a column
};

}  // namespace hetero::cli
