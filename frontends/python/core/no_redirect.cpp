// Only Linux has the drop-in's names. Elsewhere, accelerate() has only NumPy's loops and SciPy's functions.
#include "core/redirect.hpp"
#include "core/stopwatches.hpp"

namespace hetero::python {

std::vector<std::string> redirect_symbols() { return {}; }
std::vector<TimeLeft> times_left() { return {}; }

blas::ThreadQuery numpy_threads() { return nullptr; }

}  // namespace hetero::python
