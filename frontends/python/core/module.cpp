// hetero._core: all that the package needs from C++. hetero/_core.pyi declares it.
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>

#include "core/arrays.hpp"
#include "core/direct.hpp"
#include "core/redirect.hpp"
#include "core/stopwatches.hpp"
#include "core/ufuncs.hpp"
#include "engine/server.hpp"
#include "front/intercept.hpp"

// Where the redirected names send their calls.
void hetero::blas::consider(const Call& call, OwnBlas own_blas) {
  python::is_on || !own_blas ? Server::instance().serve(call, own_blas) : own_blas();
}

namespace hetero::python {
namespace {

namespace nb = nanobind;

void note_options() { blas::small_calls_pass = !blas::Server::instance().wants_small_calls(); }

void configure(const std::string& text, std::optional<std::pair<int, int>> rank) {
  blas::Server::instance().configure(text,
                                     rank ? blas::LocalRank{rank->first, rank->second} : blas::local_rank());
  note_options();
}

nb::ft_mutex redirecting;

nb::list redirect() {
  const auto left_alone = [] {
    const nb::ft_lock_guard lock(redirecting);
    return redirect_symbols();
  }();
  nb::list paths;
  for (const std::string& path : left_alone) paths.append(nb::steal(PyUnicode_DecodeFSDefault(path.c_str())));
  return paths;
}

struct KeptArray {
  std::shared_ptr<blas::StartedContext> owner;
  Kept kept;
};

KeptArray keep(std::uintptr_t address, std::int64_t line_bytes, std::int64_t lines, std::int64_t pitch) {
  const auto owner = blas::Server::instance().context(numpy_threads());
  return {owner, owner->context.keep(
                     row_major(reinterpret_cast<const std::byte*>(address), lines, line_bytes, pitch))};
}

std::optional<std::string> last_report() {
  const auto report = blas::Server::instance().last_report();
  return report ? std::optional(to_json(*report)) : std::nullopt;
}

nb::list summary() {
  nb::list rows;
  const blas::Summary all = blas::Server::instance().summary();
  for (const auto& [key, totals] : all.rows()) {
    const auto& [routine, route, reason] = key;
    rows.append(nb::make_tuple(routine, route == blas::Route::hetero, reason, totals.calls, totals.seconds,
                               totals.flops, totals.device_flops));
  }
  for (const TimeLeft& left : times_left())
    rows.append(nb::make_tuple(left.routine, false, "not in libhetero", left.calls, left.seconds, 0.0, 0.0));
  return rows;
}

nb::list devices() {
  const auto found = [] {
    const nb::gil_scoped_release others_may_run;
    return list_devices();
  }();
  nb::list all;
  for (const DeviceInfo& device : found) {
    nb::dict entry;
    entry["index"] = device.index;
    entry["name"] = device.name;
    entry["vendor"] = device.vendor;
    entry["platform"] = device.platform;
    entry["driver"] = device.driver;
    entry["kind"] = std::array{"gpu", "accelerator", "cpu"}.at(std::size_t(device.kind));
    entry["compute_units"] = device.compute_units;
    entry["memory_bytes"] = device.memory_bytes;
    entry["has_fp64"] = device.has_fp64;
    all.append(entry);
  }
  return all;
}

void translate(const std::exception_ptr& thrown, void* /*unused*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Error& error) {
    const ErrorCode code = error.code();
    const bool is_mistake = code == ErrorCode::invalid_argument || code == ErrorCode::invalid_option ||
                            code == ErrorCode::device_not_found;
    PyErr_SetString(is_mistake                         ? PyExc_ValueError
                    : code == ErrorCode::out_of_memory ? PyExc_MemoryError
                                                       : PyExc_RuntimeError,
                    error.what());
  }
}

void define(nb::module_& module) {
  const nb::call_guard<nb::gil_scoped_release> releasing_gil;
  nb::register_exception_translator(translate);
  note_options();
  [[maybe_unused]] const nb::class_<KeptArray> kept_array(module, "KeptArray");
  module.attr("__version__") = version();
  module.def("make_ufuncs", make_ufuncs);
  module.def("raise_from_loop", raise_from_loop);
  module.def("expect_loop", expect_loop);
  module.def("replace_loops", replace_loops, nb::arg().none());
  module.def("restore_loops", restore_loops);
  module.def("reaches_our_loop", reaches_our_loop);
  module.def("offer", offer);
  module.attr("LARGE_FLOPS") = blas::large_call_flops;
  module.def("split_is_fixed", [] { return blas::Server::instance().split_is_fixed(); });
  module.def("redirect_symbols", redirect);
  module.def("switch", [](bool on) { is_on = on; });
  module.def(
      "start_early", [] { blas::Server::instance().start_early(numpy_threads()); }, releasing_gil);
  module.def("await_drivers", detail::Routines::await_drivers);
  define_array_functions(module);
  define_routines(module);
  module.def("configure", configure, nb::arg("text"), nb::arg("rank").none(), releasing_gil);
  module.def("keep", keep, releasing_gil);
  module.def("last_report", last_report);
  module.def("summary", summary);
  module.def("devices", devices);
}

}  // namespace
}  // namespace hetero::python

NB_MODULE(_core, module) {  // NOLINT(performance-unnecessary-value-param)
  hetero::python::define(module);
}
