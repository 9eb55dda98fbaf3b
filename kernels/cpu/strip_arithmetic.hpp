// Substitution and elimination on strips (see cpu_kernel.hpp). Six terms stay in registers while all the
// earlier ones pass by, as in a multiply. They divide where LAPACK's reference does or may, since a
// reciprocal can overflow, and turns exact results into inexact ones.
#pragma once

#include "cpu/strip_copies.hpp"

namespace hetero::detail::HETERO_ISA {

template <class Real, int vector_bytes, int reals>
class StripArithmetic {
  static constexpr int vectors = vector_bytes == 64 ? 4 : 2;
  static constexpr int per_vector = vector_bytes / sizeof(Real);
  static constexpr int per_part = vectors / reals;  // vectors of real parts
  static constexpr int group = 6;
  using Copies = StripCopies<Real, vectors * vector_bytes, reals>;
  using Vector = typename VectorOf<Real, per_vector>::Type;
  static constexpr int lanes = Copies::lanes;

 public:
  static constexpr StripKernel table() {
    return {lanes,
            vectors * vector_bytes,
            Copies::load,
            Copies::store,
            Copies::read_lane,
            Copies::write_lane,
            subtract,
            solve,
            multiply,
            cholesky,
            eliminate,
            largest};
  }

 private:
  struct [[gnu::may_alias]] Term {
    Vector v[vectors];
  };

  // sum += sign * factor * x.
  template <int sign>
  [[gnu::always_inline]] static void add(Term& sum, const Real* factor, const Term& x) {
#pragma GCC unroll 4
    for (int v = 0; v < vectors; ++v) sum.v[v] += Real(sign) * (x.v[v] * factor[0]);
    if constexpr (reals == 2) {
#pragma GCC unroll 2
      for (int v = 0; v < per_part; ++v) {
        sum.v[v] -= Real(sign) * (x.v[per_part + v] * factor[1]);
        sum.v[per_part + v] += Real(sign) * (x.v[v] * factor[1]);
      }
    }
  }

  template <class Number>
  [[gnu::always_inline]] static Number absolute(Number x) {
    return x < 0 ? -x : x;
  }

  // For a complex divisor, by Smith's method, which squares nothing.
  [[gnu::always_inline]] static void divide(Term& x, const Real* divisor) {
    Real denominator = divisor[0];
    if constexpr (reals == 2) {
      if (divisor[1] != 0) {
        const bool mostly_real = absolute(divisor[0]) >= absolute(divisor[1]);
        const Real ratio = mostly_real ? divisor[1] / divisor[0] : divisor[0] / divisor[1];
        const Real turn[2] = {mostly_real ? 1 : ratio, mostly_real ? -ratio : -1};
        denominator = divisor[0] * turn[0] - divisor[1] * turn[1];
        Term turned{};
        add<1>(turned, turn, x);
        x = turned;
      }
    }
#pragma GCC unroll 4
    for (int v = 0; v < vectors; ++v) x.v[v] /= denominator;
  }

  [[gnu::always_inline]] static const Real* factor(const Factors& f, Index i, Index p) {
    return static_cast<const Real*>(f.data) + (i * f.stride + p * f.depth_stride) * reals;
  }

  // Adds the first `depth` terms to `count` terms from `first` on.
  template <int sign, int count>
  [[gnu::always_inline]] static void add_earlier(Term (&sums)[count], const Term* x, Index first, Index depth,
                                                 const Factors& f) {
    const Real* factors = factor(f, first, 0);
    const Index stride = f.stride * reals;
    const Index depth_stride = f.depth_stride * reals;
    for (Index p = 0; p < depth; ++p, factors += depth_stride) {
      Term earlier;
      move(earlier, x[p]);
#pragma GCC unroll 6
      for (int i = 0; i < count; ++i) add<sign>(sums[i], factors + i * stride, earlier);
    }
  }

  // g++ 12 would copy a whole Term through memory.
  [[gnu::always_inline]] static void move(Term& to, const Term& from) {
#pragma GCC unroll 4
    for (int v = 0; v < vectors; ++v) to.v[v] = from.v[v];
  }

  template <int count>
  [[gnu::noinline]] static void subtract_group(Term* x, Index first, Index depth, const Factors& f) {
    Term sums[count];
#pragma GCC unroll 6
    for (int i = 0; i < count; ++i) move(sums[i], x[first + i]);
    add_earlier<-1>(sums, x, first, depth, f);
#pragma GCC unroll 6
    for (int i = 0; i < count; ++i) move(x[first + i], sums[i]);
  }

  template <int count>
  [[gnu::noinline]] static void add_group(Term* x, Index first, const Factors& f) {
    Term sums[count];
#pragma GCC unroll 6
    for (int i = 0; i < count; ++i) move(sums[i], x[first + i]);
    add_earlier<1>(sums, x, first, first, f);
#pragma GCC unroll 6
    for (int i = 0; i < count; ++i) move(x[first + i], sums[i]);
  }

  // Terms that do not fill a group go first, where they have least to add.
  static void subtract(void* strip, Index first, Index last, const Factors& f) {
    Index i = first;
    for (; (last - i) % group != 0; ++i) subtract_group<1>(static_cast<Term*>(strip), i, first, f);
    for (; i < last; i += group) subtract_group<group>(static_cast<Term*>(strip), i, first, f);
  }

  template <int count>
  static void solve_group(Term* x, Index first, const Factors& f, bool unit) {
    subtract_group<count>(x, first, first, f);
    for (Index p = first; p < first + count; ++p) {
      Term solved;
      move(solved, x[p]);
      if (!unit) divide(solved, factor(f, p, p));
      move(x[p], solved);
      for (Index i = p + 1; i < first + count; ++i) add<-1>(x[i], factor(f, i, p), solved);
    }
  }

  static void solve(void* strip, Index first, Index last, const Factors& f, bool unit) {
    for (; (last - first) % group != 0; ++first) solve_group<1>(static_cast<Term*>(strip), first, f, unit);
    for (; first < last; first += group) solve_group<group>(static_cast<Term*>(strip), first, f, unit);
  }

  template <int count>
  static void multiply_group(Term* x, Index first, const Factors& f, bool unit) {
    for (Index i = first + count; i-- > first;) {
      Term sum{};
      unit ? move(sum, x[i]) : add<1>(sum, factor(f, i, i), x[i]);
      for (Index p = first; p < i; ++p) add<1>(sum, factor(f, i, p), x[p]);
      move(x[i], sum);
    }
    add_group<count>(x, first, f);
  }

  static void multiply(void* strip, Index last, const Factors& f, bool unit) {
    for (; last >= group; last -= group)
      multiply_group<group>(static_cast<Term*>(strip), last - group, f, unit);
    for (; last > 0; --last) multiply_group<1>(static_cast<Term*>(strip), last - 1, f, unit);
  }

  static Index cholesky(void* strip, Index count) {
    Term* x = static_cast<Term*>(strip);
    for (Index j = 0; j < count; ++j) {
      Real* column = Copies::at({strip, 0}, 0, j);
      if (!(column[j] > 0)) return j;
      const Real root[2] = {Real(__builtin_sqrt(column[j])), 0};
      divide(x[j], root);
      for (int part = 0; part < reals; ++part) column[part * lanes + j] = root[part];
      for (Index i = j + 1; i < count; ++i) {
        const Real conjugate[2] = {column[i], -column[(reals - 1) * lanes + i]};
        add<-1>(x[i], conjugate, x[j]);
      }
    }
    return count;
  }

  static void eliminate(Strips strips, Index first, Index last, Index term, Index terms, const void* row) {
    const Real* __restrict factors = static_cast<const Real*>(row);
    const Real* pivot = factors + term * reals;
    const bool divides = pivot[0] != 0 || pivot[reals - 1] != 0;
    for (Index lane = first - first % lanes; lane < last; lane += lanes) {
      Term* x = reinterpret_cast<Term*>(Copies::at(strips, lane, 0));
      Term multipliers;
      move(multipliers, x[term]);
      if (divides) divide(multipliers, pivot);
      move(x[term], multipliers);
      for (Index i = term + 1; i < terms; ++i) add<-1>(x[i], factors + i * reals, multipliers);
    }
  }

  static Index largest(Strips strips, Index first, Index last, Index term, double* magnitude) {
    const Index origin = first - first % lanes;
    Vector most[per_part] = {};
    Vector found_in[per_part] = {};  // which strip; a panel's part has far fewer than a float can count
    Vector strip = {};
    for (Index lane = origin; lane < last; lane += lanes, strip += 1) {
      const Term& x = *reinterpret_cast<const Term*>(Copies::at(strips, lane, term));
#pragma GCC unroll 4
      for (int v = 0; v < per_part; ++v) {
        Vector size = absolute(x.v[v]);
        if constexpr (reals == 2) size += absolute(x.v[per_part + v]);
        if (lane < first) {
          Vector index;
          for (int i = 0; i < per_vector; ++i) index[i] = Real(v * per_vector + i);
          size = index < Real(first - lane) ? Vector{} : size;
        }
        found_in[v] = size > most[v] ? strip : found_in[v];
        most[v] = size > most[v] ? size : most[v];
      }
    }
    Real greatest = 0;
    for (const Vector& sizes : most) {
      for (int i = 0; i < per_vector; ++i) greatest = sizes[i] > greatest ? sizes[i] : greatest;
    }
    *magnitude = greatest;
    if (greatest == 0) return first;
    Index found = last;
    for (int i = 0; i < lanes; ++i) {
      if (most[i / per_vector][i % per_vector] != greatest) continue;
      found = smaller(found, origin + Index(found_in[i / per_vector][i % per_vector]) * lanes + i);
    }
    return found;
  }
};

}  // namespace hetero::detail::HETERO_ISA
