// The process's one libhetero context, set up for its MPI rank if it has one.
#pragma once

#include <hetero/hetero.hpp>
#include <string>

namespace hetero::blas {

struct Workers {
  Context context;
  int threads = 1;
  std::string placement;  // for the log; empty unless ranks share this host
};

// `options` are those of HETERO_OPTIONS. Throws Error if they do not fit this machine's devices.
Workers start_workers(Options options, Type first_type);

}  // namespace hetero::blas
