// What the library must know of the process it lives in: whether it has forked, and whether it is exiting.
#pragma once

namespace hetero::detail {

// Changes in the child of each fork. Windows has none, but it kills the other threads of an exiting process
// before a DLL's objects are destroyed, which leaves those in the same state. So that counts as a fork.
int fork_generation();

// To be called before this library starts a thread; or one that calls a driver.
void note_threads_started();
void note_driver_started();
bool has_started_driver();

// This is a child of a process that had started them. They are gone here, and their locks may be held.
bool threads_were_lost();
bool driver_threads_were_lost();

// That, or the parent itself had started a driver. An OpenCL call would hang.
bool drivers_were_lost();

// To be called after a driver has loaded or built something. Exit handlers run newest first, so this makes
// is_exiting() true before the driver's own objects are destroyed.
void watch_for_exit();
bool is_exiting();

// Whether a driver's objects are destroyed at exit while other threads may still use them.
extern const bool threads_run_during_exit;

}  // namespace hetero::detail
