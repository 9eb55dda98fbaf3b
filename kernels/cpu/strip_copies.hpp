// Copies between matrices and strips (see cpu_kernel.hpp). A complex term holds its lanes' real parts, and
// then their imaginary parts. Like pack.hpp, it is compiled for each instruction set.
#pragma once

#include "cpu/pack.hpp"

namespace hetero::detail::HETERO_ISA {

// An element has `reals` parts.
template <class Real, int term_bytes, int reals>
struct StripCopies {
  static constexpr int per_term = term_bytes / sizeof(Real);
  static constexpr int lanes = per_term / reals;

  static void load(const StripSource& from, Index count, Index terms, Strips to) {
    if (count % lanes != 0) __builtin_memset(at(to, count - count % lanes, 0), 0, terms * term_bytes);
    copy<true>(from, count, terms, to);
  }

  static void store(Strips from, Index count, Index terms, const StripSource& to) {
    copy<false>(to, count, terms, from);
  }

  static void read_lane(Strips strips, Index lane, Index first, Index last, void* to) {
    for (Index term = first; term < last; ++term)
      element<false>(static_cast<Real*>(to) + term * reals, at(strips, lane, term), false);
  }

  static void write_lane(Strips strips, Index lane, Index first, Index last, const void* from) {
    Real* elements = static_cast<Real*>(const_cast<void*>(from));
    for (Index term = first; term < last; ++term)
      element<true>(elements + term * reals, at(strips, lane, term), false);
  }

  [[gnu::always_inline]] static Real* at(Strips strips, Index lane, Index term) {
    const auto index = static_cast<unsigned long long>(lane);
    return reinterpret_cast<Real*>(static_cast<char*>(strips.data) + index / lanes * strips.pitch) +
           term * per_term + index % lanes;
  }

 private:
  template <bool loading>
  [[gnu::always_inline]] static void element(Real* __restrict in_matrix, Real* __restrict in_strip,
                                             bool conjugated) {
    (loading ? in_strip[0] : in_matrix[0]) = loading ? in_matrix[0] : in_strip[0];
    if constexpr (reals == 2) {
      const Real imaginary = loading ? in_matrix[1] : in_strip[lanes];
      (loading ? in_strip[lanes] : in_matrix[1]) = conjugated ? -imaginary : imaginary;
    }
  }

  template <bool loading>
  static void copy(const StripSource& matrix, Index count, Index terms, Strips strips) {
    const Index lane_stride = matrix.lane_stride * reals;
    const Index term_stride = matrix.term_stride * reals;
    Real* const data = static_cast<Real*>(matrix.data);
    const bool conjugated = matrix.conjugated;
    const auto one_by_one = [&](Index first_lane, Index last_lane, Index first_term) {
      for (Index lane = first_lane; lane < last_lane; ++lane) {
        for (Index term = first_term; term < terms; ++term)
          element<loading>(data + lane * lane_stride + term * term_stride, at(strips, lane, term),
                           conjugated);
      }
    };
    Index done = 0;
    if (matrix.lane_stride == 1) {
      constexpr Index lines_ahead = 4;
      done = count - count % lanes;
      for (Index term = 0; term < terms; ++term) {
        for (Index lane = 0; lane < done; lane += lanes) {
          Real* line = data + term * term_stride + lane * reals;
          Real* target = at(strips, lane, term);
          for (int i = 0; i < per_term; i += 64 / sizeof(Real))
            __builtin_prefetch(line + lines_ahead * term_stride + i);
          for (int i = 0; i < lanes; ++i) element<loading>(line + i * reals, target + i, conjugated);
        }
      }
    } else if constexpr (reals == 1) {
      for (; done + 4 <= count; done += 4) {
        Index term = 0;
        for (; term + 4 <= terms; term += 4) {
          // Where the terms run backwards, the fourth comes first in memory.
          const Index first = term_stride > 0 ? term : term + 3;
          Real* lines = data + done * lane_stride + first * term_stride;
          for (int line = 4; line < 8; ++line) __builtin_prefetch(lines + line * lane_stride);
          loading ? transpose_4x4(lines, lane_stride, at(strips, done, first), term_stride * per_term)
                  : transpose_4x4(at(strips, done, first), term_stride * per_term, lines, lane_stride);
        }
        one_by_one(done, done + 4, term);
      }
    }
    one_by_one(done, count, 0);
  }
};

}  // namespace hetero::detail::HETERO_ISA
