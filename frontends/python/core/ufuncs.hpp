// Puts the loops into ufuncs of our own, and into NumPy's. All these need the GIL.
#pragma once

#include <nanobind/nanobind.h>

#include <string>

#include "call.hpp"

namespace hetero::python {

// By name. Each that NumPy has too has its name and signature. It imports NumPy.
nanobind::dict make_ufuncs();
// Call these before and after each of those, since a loop cannot raise. The main thread's stop for Ctrl-C.
void expect_loop(bool is_main_thread);
void raise_from_loop();

// Returns whether any of its loops is now ours. It does nothing to a ufunc whose name and signature are not
// those of one of ours.
bool replace_loops(nanobind::handle ufunc);
void restore_loops();
// Whether function() comes to a replaced loop, which meanwhile passes the call straight on.
bool reaches_our_loop(nanobind::handle function);
// Calls a function that uses one of our own ufuncs, and lets the server decline that. False if it did.
bool offer(nanobind::handle function);

}  // namespace hetero::python
