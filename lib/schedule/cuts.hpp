// The geometry of a split: regions for workers, tiles within a region, and parts of a tile.
#pragma once

#include <span>

#include "core/workload.hpp"

namespace hetero::detail {

// One region for each share; some may be empty. Each cut halves the shares as evenly as it can and crosses
// the longer side, which keeps regions square and so their panels small.
std::vector<Box> regions_for(const Workload& workload, std::span<const double> shares, const Extent& grain);

// A worker's tiles, in the order that lets it start soonest and upload least.
std::vector<Box> tiles_in(const Grid& grid, const Box& region);

// The part of `box` within the cell at its far corner.
Box last_cell_of(const Grid& grid, const Box& box);

// About `fraction` of `box`, from its front, such that the rest is a box too. Never empty.
Box strip_of(const Workload& workload, const Box& box, double fraction);

enum class End { front, back };

// About `fraction` of `box`, at one of its corners. Never empty.
Box corner_of(const Workload& workload, const Box& box, double fraction, End end);

}  // namespace hetero::detail
