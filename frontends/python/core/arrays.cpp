#include "core/arrays.hpp"

#include <atomic>
#include <cmath>
#include <numeric>

#include "core/entries.hpp"
#include "core/non_finite.hpp"
#include "core/redirect.hpp"
#include "core/strided.hpp"
#include "engine/finite.hpp"
#include "engine/server.hpp"

namespace hetero::python {
namespace {

namespace nb = nanobind;

template <class T>
Strided<T> strided(const Matrix& matrix) {
  constexpr Index size = sizeof(T);
  return {static_cast<char*>(const_cast<void*>(matrix.data())), Index(matrix.shape(0)),
          Index(matrix.shape(1)), matrix.stride(0) * size, matrix.stride(1) * size};
}

// Calls work(the matrix with its type, the threads that it may use).
template <class Work>
void with_entries(const Matrix& matrix, const Work& work) {
  const Type type = element_of(matrix);
  without_gil([&] {
    const int threads = blas::Server::instance().usable_threads(numpy_threads());
    switch (type) {
      case Type::f32: return work(strided<float>(matrix), threads);
      case Type::f64: return work(strided<double>(matrix), threads);
      case Type::c64: return work(strided<std::complex<float>>(matrix), threads);
      default: return work(strided<std::complex<double>>(matrix), threads);
    }
  });
}

// In doubles, so that no entry of a complex float overflows.
template <class T>
double magnitude(T value) {
  return double(std::abs(std::real(value))) + double(std::abs(std::imag(value)));
}

// With several partial sums, so that it takes no longer than the memory does.
template <class T>
double sum_of_line(const T* line, Index length) {
  std::array<double, 8> sums{};
  const Index whole = length / 8 * 8;
  for (Index i = 0; i < whole; i += 8) {
    for (Index lane = 0; lane < 8; ++lane) sums[lane] += magnitude(line[i + lane]);
  }
  for (Index i = whole; i < length; ++i) sums[0] += magnitude(line[i]);
  return std::accumulate(sums.begin(), sums.end(), 0.0);
}

template <class T>
std::vector<double> column_sums(const Strided<T>& a, int threads) {
  constexpr Index size = sizeof(T);
  if (!a.lies_by_rows() || a.cols == 1) {
    std::vector<double> sums(a.cols);
    detail::in_parallel(a.cols, a.rows * size, threads, [&](Index first, Index last) {
      for (Index col = first; col < last; ++col) sums[col] = sum_of_line(&a(0, col), a.rows);
    });
    return sums;
  }
  // Memory is quickest when each thread reads one stretch of it, so each has a band of rows and its own sums.
  const Index bands = std::clamp<Index>(a.rows, 1, threads);
  std::vector<double> sums(bands * a.cols);
  detail::in_parallel(bands, a.rows / bands * a.cols * size, threads, [&](Index first, Index last) {
    double* const own = sums.data() + first * a.cols;
    for (Index row = a.rows * first / bands; row < a.rows * last / bands; ++row) {
      const T* const line = &a(row, 0);
      for (Index col = 0; col < a.cols; ++col) own[col] += magnitude(line[col]);
    }
  });
  for (Index band = 1; band < bands; ++band) {
    for (Index col = 0; col < a.cols; ++col) sums[col] += sums[band * a.cols + col];
  }
  sums.resize(a.cols);
  return sums;
}

// The 1-norm, or for a complex matrix up to 1.42 times that. It is infinite if an entry is not finite.
double norm(const Matrix& matrix) {
  double largest = 0;
  with_entries(matrix, [&](const auto& a, int threads) {
    for (const double sum : column_sums(a, threads))
      largest = std::isnan(sum) ? HUGE_VAL : std::max(largest, sum);
  });
  return largest;
}

bool is_finite(const Matrix& matrix) {
  std::atomic<bool> finite{true};
  with_entries(matrix, [&]<class T>(const Strided<T>& a, int threads) {
    detail::in_parallel(a.rows * a.cols, sizeof(T), threads, [&](Index first, Index last) {
      const auto* const entries = reinterpret_cast<const std::byte*>(&a(0, 0) + first);
      if (detail::ExponentProbe(type_of<T>).finds_non_finite(entries, (last - first) * Index(sizeof(T))))
        finite = false;
    });
  });
  return finite;
}

// With its diagonal.
bool is_finite_triangle(const Matrix& square, bool lower) {
  bool finite = true;
  with_entries(square, [&]<class T>(const Strided<T>& a, int threads) {
    using detail::Triangle;
    const Index line = a.rows * Index(sizeof(T));
    finite = blas::is_finite({reinterpret_cast<const std::byte*>(a.data), line, a.rows, line}, type_of<T>,
                             {lower != a.lies_by_rows() ? Triangle::lower : Triangle::upper}, threads);
  });
  return finite;
}

void copy(const Matrix& to, const Matrix& from) {
  if (to.dtype() != from.dtype() || to.shape(0) != from.shape(0) || to.shape(1) != from.shape(1))
    throw nb::value_error("the matrices differ in type or shape");
  with_entries(to, [&]<class T>(const Strided<T>& target, int threads) {
    assign(target, strided<T>(from), threads, strided<T>(from));
  });
}

// Calls visit(an entry of these rows that lies below the diagonal, its mirror image).
template <class T, class Visit>
void for_each_pair_in(const Strided<T> a, Index top, Index bottom, const Visit visit) {
  constexpr Index stretch = 4;  // more lines than this may all fall into one set of the cache
  constexpr Index ahead = 32;
  constexpr Index per_cache_line = 64 / sizeof(T);
  const Strided<T> lines = a.lies_by_rows() ? a : a.transposed();
  for (Index left = 0; left < top; left += stretch) {
    // Neither side is read in runs long enough for the hardware to fetch ahead.
    if (const Index next = left + ahead; next < top) {
      for (Index row = top; row < bottom && next % per_cache_line == 0; ++row)
        __builtin_prefetch(&lines(row, next), 0, 2);
      for (Index row = next; row < next + stretch; ++row) {
        for (Index col = top; col < bottom; col += per_cache_line) __builtin_prefetch(&lines(row, col), 0, 2);
        __builtin_prefetch(&lines(row, bottom - 1), 0, 2);
      }
    }
    for (Index row = top; row < bottom; ++row) {
      for (Index step = 0; step < stretch; ++step) visit(a(row, left + step), a(left + step, row));
    }
  }
  for (Index row = top; row < bottom; ++row) {
    for (Index col = top; col < row; ++col) visit(a(row, col), a(col, row));
  }
}

template <class T, class Visit>
void for_each_pair(const Strided<T>& a, int threads, const Visit& visit) {
  constexpr Index side = 32;
  const Index bands = (a.rows + side - 1) / side;
  detail::in_parallel(bands, side * a.rows * Index(sizeof(T)), threads, [&](Index first, Index last) {
    for (Index turn = first; turn < last; ++turn) {
      // Short and long bands alternate, which gives each thread the same work.
      const Index top = side * (turn % 2 == 0 ? turn / 2 : bands - 1 - turn / 2);
      for_each_pair_in(a, top, std::min(a.rows, top + side), visit);
    }
  });
}

// But for its diagonal.
bool is_hermitian(const Matrix& square) {
  std::atomic<bool> all{true};
  with_entries(square, [&]<class T>(const Strided<T>& a, int threads) {
    for_each_pair(a, threads, [&](T below, T above) {
      if (below != detail::conjugate(above)) all.store(false, std::memory_order_relaxed);
    });
  });
  return all;
}

void mirror_lower_triangle(const Matrix& square) {
  with_entries(square, [&]<class T>(const Strided<T>& a, int threads) {
    for_each_pair(a, threads, [](T below, T& above) { above = detail::conjugate(below); });
  });
}

}  // namespace

Type element_of(const Matrix& matrix) {
  const nb::dlpack::dtype dtype = matrix.dtype();
  if (dtype == nb::dtype<float>()) return Type::f32;
  if (dtype == nb::dtype<double>()) return Type::f64;
  if (dtype.code == std::uint8_t(nb::dlpack::dtype_code::Complex))
    return dtype.bits == 64 ? Type::c64 : Type::c128;
  throw nb::type_error("the matrix is of none of LAPACK's types");
}

detail::AnyView view_of(const Matrix& matrix, bool conjugated) {
  detail::AnyView view;
  view.data = matrix.data();
  view.rows = Index(matrix.shape(0));
  view.cols = Index(matrix.shape(1));
  const bool by_columns = view.cols == 1 || (view.rows > 1 && matrix.stride(0) == 1);
  view.layout = by_columns ? Layout::col_major : Layout::row_major;
  view.ld = std::max<Index>(1, by_columns ? view.rows : view.cols);
  view.conjugated = conjugated;
  return view;
}

void define_array_functions(nb::module_& module) {
  module.def("norm", norm);
  module.def("is_finite", is_finite);
  module.def("is_finite_triangle", is_finite_triangle);
  module.def("copy", copy);
  module.def("is_hermitian", is_hermitian);
  module.def("mirror_lower_triangle", mirror_lower_triangle);
}

}  // namespace hetero::python
