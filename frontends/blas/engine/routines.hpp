// Turns a call of BLAS or LAPACK into libhetero's.
#pragma once

#include <hetero/hetero.hpp>

#include "call.hpp"

namespace hetero::blas {

Type element_type(const Call& call);

// The arguments must have been checked. Returns the part of the work that the devices did. `report` is one
// that the context has filled before, so that filling it again needs no memory. It sets `committed` before it
// overwrites anything that another BLAS would need in order to start again.
double compute(const Call& call, Context& context, Report& report, bool& committed);

// The part of a call's work that the devices did.
double device_share(const Report& report);

// Multiplies two matrices of one element each.
Report rehearse(Context& context);

}  // namespace hetero::blas
