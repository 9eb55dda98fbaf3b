// Which backend a routine runs on.
#pragma once

#include "cpu/cpu_worker.hpp"
#include "executor/call.hpp"
#include "ops/routine/routine.hpp"

namespace hetero::detail {

Workers workers_for(Call& call, Type type, Start start);

// Returns LAPACK's info.
Index run_on_a_backend(Call& call, SharedModel& model, CpuWorker& cpu, const Routine& routine, Start start);

// The rest of level 3: products that are added to one C, on the split backend.
void run_products(Call& call, CpuWorker& cpu, std::span<const Product> products, std::vector<KeptHandle> kept,
                  Start start);

// Builds what the device backend needs, on the devices for which `auto` may choose it.
void prepare_device_backend(Executor& executor, Type type);
// Has both backends ready on the GPUs soon, and returns at once.
void start_backends_early(Executor& executor, Type type);

}  // namespace hetero::detail
