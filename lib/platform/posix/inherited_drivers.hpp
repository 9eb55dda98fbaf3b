// Whether a forked child has an OpenCL driver that its parent loaded. POSIX has no way to ask, so each system
// answers for itself.
#pragma once

namespace hetero::detail {

bool has_inherited_driver();

}  // namespace hetero::detail
