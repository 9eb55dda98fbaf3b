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
  Index halo_bytes = 0;          // that a part may read on each side of its slice
  std::vector<std::byte> value;  // of a scalar; a reduction's identity

  [[nodiscard]] bool is_slice() const {
    return kind == ArgumentKind::in || kind == ArgumentKind::out || kind == ArgumentKind::in_out;
  }
  [[nodiscard]] bool is_uploaded() const { return kind != ArgumentKind::scalar && kind != ArgumentKind::out; }
  [[nodiscard]] bool is_downloaded() const {
    return kind == ArgumentKind::out || kind == ArgumentKind::in_out || kind == ArgumentKind::reduction;
  }

  // What a device must be given for these rows.
  [[nodiscard]] Lines lines(Range rows) const {
    if (kind == ArgumentKind::reduction) return {value.data(), element_bytes, rows.size(), 0};
    if (!is_slice()) return {data, bytes, 1, bytes};
    const Range part =
        Range{rows.begin * row_bytes - halo_bytes, rows.end * row_bytes + halo_bytes}.clipped_to({0, bytes});
    return {data + part.begin, part.size(), 1, part.size()};
  }
};

// As the user wrote it: "in()", say.
const char* spelling_of(ArgumentKind kind);

// Throws Error, naming the argument at fault.
std::vector<Parameter> checked_parameters(const Job& job, std::span<const JobArgument> arguments);

}  // namespace hetero::detail
