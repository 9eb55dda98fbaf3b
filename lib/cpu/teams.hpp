// Where a call's threads come from.
#pragma once

#include <memory>

#include "core/team.hpp"

namespace hetero::detail {

// oneTBB's workers, in an arena of our own that starts with the first call that needs it.
std::unique_ptr<Team> make_tbb_team(int threads);

// Threads made for each call: for a forked child, where oneTBB's workers are gone and its locks may be held.
std::unique_ptr<Team> make_plain_team();

}  // namespace hetero::detail
