// Only Linux has the drop-in's names. Elsewhere, accelerate() replaces NumPy's loops and nothing more.
#include "core/redirect.hpp"

namespace hetero::python {

void redirect_symbols() {}
void restore_symbols() {}

blas::ThreadQuery numpy_threads() { return nullptr; }

}  // namespace hetero::python
