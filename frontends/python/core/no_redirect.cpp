// Only Linux has the drop-in's names. Elsewhere, accelerate() replaces NumPy's loops and nothing more.
#include "core/redirect.hpp"

namespace hetero::python {

std::vector<std::string> redirect_symbols() { return {}; }
void restore_symbols() {}

blas::ThreadQuery numpy_threads() { return nullptr; }

}  // namespace hetero::python
