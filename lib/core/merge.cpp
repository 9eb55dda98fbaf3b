#include "core/merge.hpp"

#include "core/copy.hpp"
#include "core/non_finite.hpp"
#include "platform/float_flags.hpp"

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

// A word whose top bit is set if the number is not finite. It is no wider than the number, so that loops
// vectorise well.
template <class T>
auto non_finite_mark(T number) {
  const auto mark = []<class Word>(Word bits) {
    constexpr ExponentProbe probe(type_of<T>);
    return Word((bits & Word(probe.exponents)) + Word(probe.ones));
  };
  if constexpr (HalfType<T>) {
    return mark(number.bits);
  } else if constexpr (std::is_floating_point_v<T>) {
    return mark(std::bit_cast<std::conditional_t<sizeof(T) == 8, std::uint64_t, std::uint32_t>>(number));
  } else {
    return non_finite_mark(number.real()) | non_finite_mark(number.imag());
  }
}

template <class Stored, bool reads_c, class Update>
void update_each(const Problem& problem, Update update) {
  decltype(non_finite_mark(Stored{})) non_finite = 0;
  decltype(non_finite) overflowed = 0;
  for (Index j = 0; j < problem.n; ++j) {
    auto* column = reinterpret_cast<Stored*>(problem.c_at(0, j));
    const Range rows = problem.triangle.rows_in(j, {0, problem.m});
    for (Index i = rows.begin; i < rows.end; ++i) {
      const auto sum = update(column[i], i, j);
      column[i] = Stored(sum);
      non_finite |= non_finite_mark(column[i]);
      // Rounding raises no flag, and later this could not be told from an infinity that was in C.
      if constexpr (HalfType<Stored> && reads_c)
        overflowed |= non_finite_mark(column[i]) & ~(non_finite_mark(sum) >> 16);
    }
  }
  raise_float_flags((std::countl_one(overflowed) > 0 ? overflow_flag : 0) |
                    (std::countl_one(non_finite) > 0 ? invalid_flag : 0));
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
      return update_each<Stored, false>(problem, [=](const Stored&, Index, Index) { return zero; });
    update_each<Stored, true>(
        problem, [beta = times<T>(problem.beta)](const Stored& c, Index, Index) { return beta(T(c)); });
  });
}

void merge(const Problem& problem, const std::byte* product, Index ld) {
  if (problem.alpha == 1.0 && problem.beta == 0.0 && !problem.triangle && !problem.narrow_c) {
    const Index size = element_bytes(problem.type);
    if (!stream_numbers({product, problem.m * size, problem.n, ld * size}, problem.type, problem.c,
                        problem.ldc * size))
      raise_float_flags(invalid_flag);
    return;
  }
  // Real factors treat a complex matrix as a real one of twice the height, whose loop vectorises.
  if (is_complex(problem.type) && problem.alpha.imag() == 0 && problem.beta.imag() == 0 &&
      !problem.triangle) {
    Problem parts = problem;
    parts.type = is_double(problem.type) ? Type::f64 : Type::f32;
    parts.m *= 2;
    parts.ldc *= 2;
    return merge(parts, product, 2 * ld);
  }
  with_types(problem, [&]<class T, class Stored>(T, Stored) {
    const T* from = reinterpret_cast<const T*>(product);
    const auto alpha = times<T>(problem.alpha);
    const auto beta = times<T>(problem.beta);
    if (problem.beta == 0.0) {
      update_each<Stored, false>(problem,
                                 [=](const Stored&, Index i, Index j) { return alpha(from[i + j * ld]); });
    } else {
      update_each<Stored, true>(
          problem, [=](const Stored& c, Index i, Index j) { return alpha(from[i + j * ld]) + beta(T(c)); });
    }
  });
}

}  // namespace hetero::detail
