// Finds how the program's own LAPACK deflates, by what it does, so that our vectors get its signs.
#pragma once

#include <hetero/detail/routines.hpp>

#include "call.hpp"

namespace hetero::blas {

// For a spectral call.
detail::Deflation own_deflation(const Call& call);

}  // namespace hetero::blas
