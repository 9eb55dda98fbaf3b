// Works out the floating-point flags of a finished product from its operands and its result, so that they do
// not depend on who computed it.
#pragma once

#include <span>

#include "core/batch.hpp"
#include "platform/float_flags.hpp"

namespace hetero::detail {

// `terms` are the products that were added to one C, and the first has its beta. `seen` is what computing
// them raised. That includes false alarms, from padding and from merges; but if it is nothing, nothing is
// due, and no matrix is read.
FloatFlags flags_due(std::span<const Problem> terms, FloatFlags seen) noexcept;
FloatFlags flags_due(const Batch& batch, FloatFlags seen) noexcept;

}  // namespace hetero::detail
