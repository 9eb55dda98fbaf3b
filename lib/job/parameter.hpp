// A job's arguments, checked.
#pragma once

#include <hetero/job.hpp>

#include "core/problem.hpp"

namespace hetero::detail {

using JobFunction = std::function<void(Part, void* const* addresses)>;
using ArgumentKind = JobArgument::Kind;

// One argument, as plain data that a device's thread may keep. Scheduling counts rows: a row is one
// work-group if the job has a group size, and otherwise one index.
struct Parameter {
  ArgumentKind kind = ArgumentKind::scalar;
  JobArgument::Number number = JobArgument::Number::other;
  Index element_bytes = 0;
  std::byte* data = nullptr;
  Index bytes = 0;               // of an array, all that the job uses
  Index index_bytes = 0;         // of a slice
  Index row_bytes = 0;           // of a slice or a reduction
  std::vector<std::byte> value;  // of a scalar; a reduction's identity

  [[nodiscard]] bool is_slice() const {
    return kind == ArgumentKind::in || kind == ArgumentKind::out || kind == ArgumentKind::in_out;
  }
  [[nodiscard]] bool is_uploaded() const {
    return kind == ArgumentKind::whole || kind == ArgumentKind::in || kind == ArgumentKind::in_out;
  }
  [[nodiscard]] bool is_downloaded() const {
    return kind == ArgumentKind::out || kind == ArgumentKind::in_out || kind == ArgumentKind::reduction;
  }

  // The part of an array that these rows use.
  [[nodiscard]] Lines lines(Range rows) const {
    if (!is_slice()) return {data, bytes, 1, bytes};
    return {data + rows.begin * row_bytes, rows.size() * row_bytes, 1, rows.size() * row_bytes};
  }
};

// As the user wrote it: "in()", say.
const char* spelling_of(ArgumentKind kind);

// Throws Error, naming the argument at fault.
std::vector<Parameter> checked_parameters(const Job& job, std::span<const JobArgument> arguments);

}  // namespace hetero::detail
