// What the BLAS server, which the Python package has too, asks about the program that it serves.
#pragma once

namespace hetero::detail {

// A function that the program or one of its libraries exports; null if there is none.
void* exported_function(const char* name);

// As pthread_atfork, on a system that forks.
void on_fork(void (*before)(), void (*in_parent)(), void (*in_child)());

}  // namespace hetero::detail
