#include "core/ufuncs.hpp"

#define NPY_NO_DEPRECATED_API NPY_2_0_API_VERSION
#define NPY_TARGET_VERSION NPY_2_0_API_VERSION
#include <numpy/ndarraytypes.h>
#include <numpy/ufuncobject.h>

#if NPY_ABI_VERSION < 0x02000000
#error "These are NumPy 1's headers, and a package built with them cannot be imported. Build with NumPy 2."
#endif

#include <chrono>
#include <utility>

#include "core/loops.hpp"
#include "core/redirect.hpp"
#include "engine/routines.hpp"
#include "engine/server.hpp"
#include "front/intercept.hpp"
#include "platform/float_flags.hpp"

namespace hetero::python {
namespace {

namespace nb = nanobind;
using blas::Server;

struct Ufunc {
  const char* name;
  const char* signature;
  // A letter for each input and each output: the slot's type, a double, an int, or a uint16 that holds the
  // bits of a type that NumPy lacks.
  std::string_view inputs;
  std::string_view outputs;
  const Loops* loops;
};

// Where the inputs do not give all the sizes, ours must be given their outputs.
constexpr std::array ufuncs{
    Ufunc{"matmul", "(n?,k),(k,m?)->(n?,m?)", "TT", "T", &matmul_loops},
    Ufunc{"bfloat16_matmul", "(n?,k),(k,m?)->(n?,m?)", "HH", "T", &bfloat16_matmul_loops},
    Ufunc{"solve", "(m,m),(m,n)->(m,n)", "TT", "T", &solve_loops},
    Ufunc{"solve1", "(m,m),(m)->(m)", "TT", "T", &solve_vector_loops},
    Ufunc{"inv", "(m, m)->(m, m)", "T", "T", &inv_loops},
    Ufunc{"cholesky_lo", "(m,m)->(m,m)", "T", "T", &cholesky_lower_loops},
    Ufunc{"cholesky_up", "(m,m)->(m,m)", "T", "T", &cholesky_upper_loops},
    Ufunc{"det", "(m,m)->()", "T", "T", &det_loops},
    Ufunc{"slogdet", "(m,m)->(),()", "T", "Td", &slogdet_loops},
    Ufunc{"explicit_qr", "(m,n)->(m,q),(p,n)", "T", "TT", &explicit_qr_loops},
    Ufunc{"raw_qr", "(m,n)->(m,n),(p)", "T", "TT", &raw_qr_loops},
    Ufunc{"eigh_lo", "(m,m)->(m),(m,m)", "T", "dT", &eigh_lower_loops},
    Ufunc{"eigh_up", "(m,m)->(m),(m,m)", "T", "dT", &eigh_upper_loops},
    Ufunc{"eigvalsh_lo", "(m,m)->(m)", "T", "d", &eigvalsh_lower_loops},
    Ufunc{"eigvalsh_up", "(m,m)->(m)", "T", "d", &eigvalsh_upper_loops},
    Ufunc{"svd", "(m,n)->(p)", "T", "d", &singular_value_loops},
    Ufunc{"svd_s", "(m,n)->(m,p),(p),(p,n)", "T", "TdT", &thin_svd_loops},
    Ufunc{"svd_f", "(m,n)->(m,m),(p),(n,n)", "T", "TdT", &full_svd_loops},
    Ufunc{"lstsq", "(m,n),(m,nrhs),()->(n,nrhs),(nrhs),(),(p)", "TTd", "Tdid", &lstsq_loops}};
constexpr std::array<int, 5> type_numbers{NPY_HALF, NPY_FLOAT, NPY_DOUBLE, NPY_CFLOAT, NPY_CDOUBLE};
// A slot is one type of one ufunc.
constexpr std::size_t slots = ufuncs.size() * type_numbers.size();

const Loop& loop_in(std::size_t slot) {
  return (*ufuncs[slot / type_numbers.size()].loops)[slot % type_numbers.size()];
}

std::vector<int> types_in(std::size_t slot) {
  const Ufunc& ufunc = ufuncs[slot / type_numbers.size()];
  std::vector<int> types;
  const std::string letters = std::string(ufunc.inputs).append(ufunc.outputs);
  for (const char letter : letters) {
    types.push_back(letter == 'T'   ? type_numbers[slot % type_numbers.size()]
                    : letter == 'd' ? NPY_DOUBLE
                    : letter == 'i' ? NPY_INT
                                    : NPY_UINT16);
  }
  return types;
}

// How the server does a loop's work, and what the loop then has to tell NumPy.
struct LoopWork {
  LoopWork(const Loop& its_loop, const LoopArguments& its_arguments)
      : loop(its_loop), arguments(its_arguments) {
    call.info = &invalid;
  }
  LoopWork(const LoopWork&) = delete;
  LoopWork& operator=(const LoopWork&) = delete;

  // It writes to no input, so it is never committed.
  double operator()(blas::StartedContext& started, Report& report, bool& /*committed*/) {
    const CallOptions options{.report = &report, .progress = progress};
    if (loop.run(arguments, {started.context, options, started.threads, has_original}) == Verdict::invalid) {
      invalid = 1;
      detail::raise_float_flags(detail::invalid_flag);
    }
    return blas::device_share(report);
  }

  const Loop& loop;
  const LoopArguments arguments;
  blas::Call call = loop.describe(arguments);
  std::function<void(double)> progress{};
  bool has_original = false;
  int invalid = 0;
};

thread_local std::exception_ptr loop_error;
thread_local std::optional<bool> was_declined;  // set while offer() runs
thread_local bool gets_signals = false;
// The PyGILState functions cannot be used: they know only the main interpreter, and PyGILState_Check() is
// always true once there has been another.
thread_local PyThreadState* calling_thread = nullptr;

bool holds_gil() {
#if PY_VERSION_HEX >= 0x030d0000
  const PyThreadState* const running = PyThreadState_GetUnchecked();
#else
  const PyThreadState* const running = _PyThreadState_UncheckedGet();
#endif
  return running != nullptr && running == calling_thread;
}

// Taking the GIL may mean waiting for another thread, so it is done only a few times a second.
auto signal_checker() {
  using Clock = std::chrono::steady_clock;
  constexpr std::chrono::milliseconds interval(200);
  return [next = Clock::now() + interval, interval](double /*done*/) mutable {
    if (Clock::now() < next) return;
    next = Clock::now() + interval;
    PyEval_RestoreThread(calling_thread);
    const std::unique_ptr<PyThreadState, decltype([](auto*) { PyEval_SaveThread(); })> gil(calling_thread);
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
  };
}

void own_loop(char** data, const npy_intp* sizes, const npy_intp* steps, void* loop) {
  // NumPy calls it again for each row of a stack with several dimensions, and each may be too short to check.
  thread_local auto check_signals = signal_checker();
  if (loop_error || was_declined == true) return;
  // NumPy keeps the GIL for a small result, however long that takes. No destructor takes it back, since that
  // ends a daemon thread once Python is exiting.
  PyThreadState* const state = holds_gil() ? PyEval_SaveThread() : nullptr;
  try {
    LoopWork work(*static_cast<const Loop*>(loop), {data, sizes, steps});
    if (was_declined) {
      const auto decline = [] { was_declined = true; };
      Server::instance().serve(work.call, blas::OwnBlas::calling(decline, numpy_threads()), std::ref(work));
    } else {
      if (gets_signals) work.progress = std::ref(check_signals);
      Server::instance().run(work.call, numpy_threads(), std::ref(work));
    }
  } catch (...) {
    loop_error = std::current_exception();
  }
  if (state != nullptr) PyEval_RestoreThread(state);
}

struct Replaced {
  PyUFuncObject* ufunc = nullptr;  // while ours is in it
  PyUFuncGenericFunction original = nullptr;
};
std::array<Replaced, slots> replaced;
nb::ft_mutex replacing;
thread_local std::optional<bool> was_reached;  // set while reaches_our_loop() runs

// Stacks of small matrices have a kernel for products alone.
bool is_worth_routing(const blas::Call& call) {
  if (call.m == 0 || call.n == 0 || call.k == 0) return false;
  const bool is_batch = call.routine == blas::Routine::gemm_batch;
  return !blas::small_calls_pass.load(std::memory_order_relaxed) ||
         call.flops() / double(is_batch ? 1 : call.count) >= blas::small_flops_for(call);
}

void route_loop(std::size_t slot, char** data, const npy_intp* sizes, const npy_intp* steps, void* its_own) {
  const auto original = [&] { replaced[slot].original(data, sizes, steps, its_own); };
  if (was_reached) {
    was_reached = true;
    return original();
  }
  LoopWork work(loop_in(slot), {data, sizes, steps});
  if (!is_worth_routing(work.call)) return original();
  work.has_original = true;
  Server::instance().serve(work.call, blas::OwnBlas::calling(original, numpy_threads()), std::ref(work));
}

// NumPy passes a replaced loop the original's data, so each slot needs a function of its own.
constexpr auto routed_loops = []<std::size_t... slot>(std::index_sequence<slot...>) {
  return std::array<PyUFuncGenericFunction, slots>{
      [](char** data, const npy_intp* sizes, const npy_intp* steps, void* its_own) {
        route_loop(slot, data, sizes, steps, its_own);
      }...};
}
(std::make_index_sequence<slots>());

// Whether function() makes the mark true, which is set only meanwhile.
bool marks(std::optional<bool>& mark, nb::handle function) {
  mark = false;
  const std::unique_ptr<std::optional<bool>, decltype([](auto* set) { set->reset(); })> guard(&mark);
  function();
  return *mark;
}

}  // namespace

nb::dict make_ufuncs() {
  if (PyUFunc_ImportUFuncAPI() < 0) throw nb::python_error();
  // A ufunc keeps pointers to these.
  struct Tables {
    std::vector<PyUFuncGenericFunction> functions;
    std::vector<void*> loops;
    std::vector<char> types;
  };
  auto& all_tables = *new std::array<Tables, ufuncs.size()>;
  for (std::size_t slot = 0; slot < slots; ++slot) {
    if (loop_in(slot).run == nullptr) continue;
    Tables& tables = all_tables[slot / type_numbers.size()];
    tables.functions.push_back(own_loop);
    tables.loops.push_back(const_cast<Loop*>(&loop_in(slot)));
    for (const int type : types_in(slot)) tables.types.push_back(char(type));
  }
  nb::dict by_name;
  for (std::size_t index = 0; index < ufuncs.size(); ++index) {
    const Ufunc& ufunc = ufuncs[index];
    Tables& tables = all_tables[index];
    PyObject* made = PyUFunc_FromFuncAndDataAndSignature(
        tables.functions.data(), tables.loops.data(), tables.types.data(), int(tables.loops.size()),
        int(ufunc.inputs.size()), int(ufunc.outputs.size()), PyUFunc_None, ufunc.name, nullptr, 0,
        ufunc.signature);
    if (made == nullptr) throw nb::python_error();
    // By default NumPy would let the output be an input itself, which suits only a function of single
    // elements.
    std::fill_n(reinterpret_cast<PyUFuncObject*>(made)->op_flags + ufunc.inputs.size(), ufunc.outputs.size(),
                NPY_ITER_WRITEONLY | NPY_ITER_UPDATEIFCOPY | NPY_ITER_ALIGNED | NPY_ITER_ALLOCATE |
                    NPY_ITER_NO_BROADCAST | NPY_ITER_NO_SUBTYPE);
    by_name[ufunc.name] = nb::steal(made);
  }
  return by_name;
}

void expect_loop(bool is_main_thread) {
  calling_thread = PyThreadState_Get();
  gets_signals = is_main_thread;
}

void raise_from_loop() {
  if (loop_error) std::rethrow_exception(std::exchange(loop_error, nullptr));
}

bool replace_loops(nb::handle ufunc) {
  if (PyUFunc_ImportUFuncAPI() < 0) throw nb::python_error();
  if (PyObject_TypeCheck(ufunc.ptr(), &PyUFunc_Type) == 0) return false;
  const nb::ft_lock_guard lock(replacing);
  auto* const theirs = reinterpret_cast<PyUFuncObject*>(ufunc.ptr());
  for (std::size_t slot = 0; slot < slots; ++slot) {
    const Ufunc& ours = ufuncs[slot / type_numbers.size()];
    if (loop_in(slot).run == nullptr || replaced[slot].ufunc != nullptr ||
        theirs->core_signature == nullptr || std::string_view(theirs->name) != ours.name ||
        std::string_view(theirs->core_signature) != ours.signature) {
      continue;
    }
    if (PyUFunc_ReplaceLoopBySignature(theirs, routed_loops[slot], types_in(slot).data(),
                                       &replaced[slot].original) == 0)
      replaced[slot].ufunc = theirs;
  }
  return std::ranges::find(replaced, theirs, &Replaced::ufunc) != replaced.end();
}

void restore_loops() {
  const nb::ft_lock_guard lock(replacing);
  for (std::size_t slot = 0; slot < slots; ++slot) {
    if (PyUFuncObject* ufunc = std::exchange(replaced[slot].ufunc, nullptr))
      PyUFunc_ReplaceLoopBySignature(ufunc, replaced[slot].original, types_in(slot).data(), nullptr);
  }
}

bool reaches_our_loop(nb::handle function) { return marks(was_reached, function); }

bool offer(nb::handle function) { return !marks(was_declined, function); }

}  // namespace hetero::python
