// Computes a BLAS call with libhetero.
#pragma once

#include "call.hpp"
#include "engine/multiplier.hpp"

namespace hetero::blas {

Type element_type(const Call& call);

// The arguments must have been checked.
void compute(const Call& call, Multiplier& multiplier);

// Multiplies two matrices of one element each.
Report rehearse(Context& context, Type type);

}  // namespace hetero::blas
