// Points other libraries' calls of BLAS and LAPACK at the drop-in's names, which this module has too, by
// rewriting their tables of imported functions. For one thread at a time.
#pragma once

#include <string>
#include <vector>

#include "call.hpp"

namespace hetero::python {

// In the libraries that have been loaded since the last call. Returns those that keep a BLAS of their own.
std::vector<std::string> redirect_symbols();
void restore_symbols();

// That of NumPy's BLAS, or null.
blas::ThreadQuery numpy_threads();

}  // namespace hetero::python
