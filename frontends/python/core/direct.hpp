// The routines that take the place of SciPy's calls of LAPACK. They work on matrices of either layout, and
// keep their inputs. Each is logged like a call of the drop-in, and raises Declined where that would have
// gone to the program's own LAPACK.
#pragma once

#include <nanobind/nanobind.h>

namespace hetero::python {

void define_routines(nanobind::module_& module);

}  // namespace hetero::python
