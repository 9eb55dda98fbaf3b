// How much memory there is, and hints about it.
#pragma once

#include <cstddef>

namespace hetero::detail {

// Asks for huge pages under this memory. Touching it for the first time is then many times quicker.
void prefer_huge_pages(std::byte* memory, std::size_t bytes);

inline constexpr std::size_t huge_page_bytes = 2 << 20;

// The bytes that this process can still have, within its limits. A double, so that no shape overflows it.
double available_memory();

// What a limit on address space leaves; infinite with none.
double address_space_left();

// What the library may spend of that on threads and drivers, which a call can do without. The program may yet
// need the rest.
inline double spare_address_space() { return address_space_left() / 8; }

// The most bytes that this process has had in memory.
double peak_memory();

}  // namespace hetero::detail
