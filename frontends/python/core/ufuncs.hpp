// Puts the loops into ufuncs of our own, and into NumPy's. All these need the GIL.
#pragma once

#include <nanobind/nanobind.h>

#include <string>

#include "call.hpp"

namespace hetero::python {

// Each that NumPy has too has its name and signature. A loop cannot raise, so call raise_from_loop() after
// one.
void add_ufuncs(nanobind::module_& module);
void raise_from_loop();
// Whether this thread's loops should stop for Ctrl-C.
void watch_for_signals(bool is_main_thread);

// Does nothing to a ufunc whose name and signature are not those of one of ours.
void replace_loops(nanobind::handle ufunc);
void restore_loops();

}  // namespace hetero::python
