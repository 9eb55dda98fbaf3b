#include "core/merge.hpp"

#include "core/copy.hpp"

namespace hetero::detail {
namespace {

// A real factor scales each part alone, so that an infinity in one does not make the other NaN.
template <class T>
auto times(Scalar factor) {
  if constexpr (std::is_floating_point_v<T>) {
    return [x = T(factor.real())](T value) { return x * value; };
  } else {
    using Real = typename T::value_type;
    return [x = Real(factor.real()), y = Real(factor.imag())](T value) {
      if (y == 0) return x * value;
      return T(x * value.real() - y * value.imag(), x * value.imag() + y * value.real());
    };
  }
}

template <class Stored, class Update>
void update_each(const Problem& problem, Update update) {
  for (Index j = 0; j < problem.n; ++j) {
    auto* column = reinterpret_cast<Stored*>(problem.c_at(0, j));
    const Range rows = problem.triangle.rows_in(j, {0, problem.m});
    for (Index i = rows.begin; i < rows.end; ++i) column[i] = Stored(update(column[i], i, j));
  }
}

// Calls function(T{}, Stored{}) with the types of the sums and of C.
template <class Function>
void with_types(const Problem& problem, Function function) {
  if (problem.narrow_c)
    return with_half_type(*problem.narrow_c, [&](auto stored) { function(0.0F, stored); });
  with_type(problem.type, [&](auto zero) { function(zero, zero); });
}

}  // namespace

void scale(const Problem& problem) {
  if (problem.beta == 1.0 || problem.m == 0) return;
  with_types(problem, [&]<class T, class Stored>(T zero, Stored) {
    if (problem.beta == 0.0)
      return update_each<Stored>(problem, [=](const Stored&, Index, Index) { return zero; });
    update_each<Stored>(
        problem, [beta = times<T>(problem.beta)](const Stored& c, Index, Index) { return beta(T(c)); });
  });
}

void merge(const Problem& problem, const std::byte* product, Index ld) {
  if (problem.alpha == 1.0 && problem.beta == 0.0 && !problem.triangle && !problem.narrow_c) {
    const Index size = element_bytes(problem.type);
    return stream_lines({product, problem.m * size, problem.n, ld * size}, problem.c, problem.ldc * size);
  }
  with_types(problem, [&]<class T, class Stored>(T, Stored) {
    const T* from = reinterpret_cast<const T*>(product);
    const auto alpha = times<T>(problem.alpha);
    const auto beta = times<T>(problem.beta);
    if (problem.beta == 0.0) {
      update_each<Stored>(problem, [=](const Stored&, Index i, Index j) { return alpha(from[i + j * ld]); });
    } else {
      update_each<Stored>(
          problem, [=](const Stored& c, Index i, Index j) { return alpha(from[i + j * ld]) + beta(T(c)); });
    }
  });
}

}  // namespace hetero::detail
