// Points other libraries' calls of BLAS and LAPACK at the drop-in's names, which this module has too, by
// rewriting their tables of imported functions. For one thread at a time.
#pragma once

#include <atomic>
#include <string>
#include <vector>

#include "call.hpp"

namespace hetero::python {

// In the libraries that have been loaded since the last call. Returns those that keep a BLAS of their own.
std::vector<std::string> redirect_symbols();

// While it is false, those calls go straight on. That is quicker than pointing them back and forth.
inline std::atomic<bool> is_on{false};

// That of NumPy's BLAS, or null.
blas::ThreadQuery numpy_threads();

}  // namespace hetero::python
