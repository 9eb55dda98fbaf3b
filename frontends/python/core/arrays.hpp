// NumPy's matrices outside a ufunc, and the copies and scans of them that SciPy would do on one thread.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>

#include <hetero/hetero.hpp>

namespace hetero::python {

// Of one of the four types, and contiguous. Outputs are taken as this too.
using Matrix = nanobind::ndarray<nanobind::ro, nanobind::ndim<2>, nanobind::device::cpu>;

Type element_of(const Matrix& matrix);
detail::AnyView view_of(const Matrix& matrix, bool conjugated = false);

// No destructor takes the GIL back, since that ends a daemon thread once Python is exiting.
template <class Work>
void without_gil(const Work& work) {
  std::exception_ptr error;
  PyThreadState* const state = PyEval_SaveThread();
  try {
    work();
  } catch (...) {
    error = std::current_exception();
  }
  PyEval_RestoreThread(state);
  if (error) std::rethrow_exception(error);
}

void define_array_functions(nanobind::module_& module);

}  // namespace hetero::python
