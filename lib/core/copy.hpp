// Copies that are bound by memory, not by arithmetic: staging, and merges that only overwrite.
#pragma once

#include "core/lines.hpp"

namespace hetero::detail {

// Copies the lines to `to`, `pitch` bytes apart, past the cache where the CPU can.
void stream_lines(const Lines& from, std::byte* to, Index pitch);

// The same for numbers of this type, at addresses that suit it. Returns whether all of them are finite.
[[nodiscard]] bool stream_numbers(const Lines& from, Type type, std::byte* to, Index pitch);

// Copies bytes [part.begin, part.end) of the stack, counted as if its lines lay end to end, to `to`.
void stream_part(const Stack& from, Range part, std::byte* to);

}  // namespace hetero::detail
