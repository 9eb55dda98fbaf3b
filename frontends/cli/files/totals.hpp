// Rows and columns of totals, as pivot tables and R's addmargins write them.
#pragma once

#include "files/cells.hpp"
#include "files/reading.hpp"

namespace hetero::cli {

// Takes them out of a matrix that lies by rows. Each list of names is empty, or has one for each row or
// column. Throws InputError where only the name or only the numbers speak for a total.
void remove_totals(Reading& reading, Cells labels, Cells names, std::optional<bool> skips_totals);

}  // namespace hetero::cli
