// The things that hetero_gemm does. Each returns the exit status, or throws.
#pragma once

#include "commands/request.hpp"

namespace hetero::cli {

int run_multiply(Request request);
int run_list_devices(const Request& request);
int run_doctor(const Request& request);
int run_tune(const Request& request);
int run_dump_kernels(const Request& request);

}  // namespace hetero::cli
