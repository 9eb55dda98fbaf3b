// The system's clocks.
#pragma once

namespace hetero::detail {

// Seconds since some fixed moment, to a microsecond or better. Never goes back.
double now();

// What all threads of this process have used.
double processor_seconds();

}  // namespace hetero::detail
