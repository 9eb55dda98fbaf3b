// Times the routines of BLAS and LAPACK that libhetero lacks, so that the summary can say what is left.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace hetero::python {

// Such as "dgeev" for "scipy_dgeev_64_". Empty unless it is a routine that is worth timing.
std::string timed_routine_in(std::string_view symbol);

// A function that passes its arguments on to `original`, and times that; null if all are in use. For one
// thread at a time.
void* stopwatch_for(const std::string& routine, void* original);

struct TimeLeft {
  std::string routine;
  long calls;
  double seconds;
};
// A routine appears once for each library that has it.
std::vector<TimeLeft> times_left();

}  // namespace hetero::python
