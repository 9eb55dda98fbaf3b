// The text that a person reads on the terminal.
#pragma once

#include <hetero/hetero.hpp>
#include <string>
#include <vector>

#include "run/checker.hpp"
#include "run/run.hpp"

namespace hetero::cli {

std::string run_table_heading();
std::string run_table_rows(int number, const Report& report);

// How many of `runs` runs get rows of their own, and the summary of the others; empty if there are none.
int listed_runs(int runs);
std::string unlisted_runs_summary(const std::vector<Run>& runs);

// Each worker's full name, size and kernel.
std::string worker_list(const Report& report);
std::string describe_worker(const WorkerReport& worker);  // "2 threads, avx2 kernel"

std::string describe_verdict(const Verdict& verdict, Type type);

// Columns aligned, and each value with the fewest digits that identify it in its type.
std::string matrix_table(const Matrix& matrix);

const char* kind_name(DeviceKind kind);
std::string describe_device(const DeviceInfo& device);  // "gpu, 132 compute units, 79.2 GiB, fp64"
std::string device_list(const std::vector<DeviceInfo>& devices);

}  // namespace hetero::cli
