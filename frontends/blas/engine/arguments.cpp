#include "engine/arguments.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <initializer_list>
#include <string_view>

namespace hetero::blas {
namespace {

constexpr bool unchecked = true;  // scalars and pointers

bool one_of(char option, std::string_view letters) { return letters.find(option) != std::string_view::npos; }

// Whether `ld` can hold a matrix that is rows x cols after `op`.
bool holds(const Call& call, std::int64_t ld, char op, std::int64_t rows, std::int64_t cols) {
  return ld >= std::max<std::int64_t>(1, (op == 'N') == (call.layout == 'C') ? rows : cols);
}

int first_false(std::initializer_list<bool> good) {
  const auto* bad = std::find(good.begin(), good.end(), false);
  return bad == good.end() ? 0 : int(bad - good.begin()) + 1;
}

// A stored matrix's columns, or its rows, in bytes.
struct Lines {
  std::int64_t start, length, count, pitch;
};

std::int64_t element_bytes(const Call& call) { return call.type == 's' ? 4 : call.type == 'z' ? 16 : 8; }

Lines lines_of(const Call& call, const void* data, std::int64_t ld, char op, std::int64_t rows,
               std::int64_t cols) {
  const std::int64_t bytes = element_bytes(call);
  if ((op == 'N') != (call.layout == 'C')) std::swap(rows, cols);
  return {reinterpret_cast<std::intptr_t>(data), rows * bytes, rows > 0 ? cols : 0,
          (cols > 1 ? ld : rows) * bytes};
}

// Line by line, since the blocks of one matrix interleave without overlapping.
bool overlap(const Lines& x, const Lines& y) {
  if (x.count > y.count) return overlap(y, x);
  for (std::int64_t line = 0; line < x.count; ++line) {
    const std::int64_t begin = x.start + line * x.pitch - y.start;
    const std::int64_t first_to_end_later = begin < y.length ? 0 : (begin - y.length) / y.pitch + 1;
    if (first_to_end_later < y.count && first_to_end_later * y.pitch < begin + x.length) return true;
  }
  return false;
}

// Whether no two results of a batch overlap. Each lies to the later ones as the first does.
bool results_are_apart(const Call& call) {
  const Lines first = lines_of(call, call.c, call.ldc, 'N', call.m, call.n);
  Lines later = first;
  for (std::int64_t index = 1; index < call.count && later.start < first.start + first.count * first.pitch;
       ++index) {
    later.start += call.stride_c * element_bytes(call);
    if (overlap(first, later)) return false;
  }
  return true;
}

// Each list follows the Fortran routine's arguments.
int first_bad_in_fortran_order(const Call& c) {
  const bool lda = holds(c, c.lda, c.op_a, c.routine == Routine::trsm ? c.k : c.m, c.k);
  const bool ldc = holds(c, c.ldc, 'N', c.m, c.n);
  if (c.routine == Routine::gemm) {
    return first_false({one_of(c.op_a, "NTC"), one_of(c.op_b, "NTC"), c.m >= 0, c.n >= 0, c.k >= 0, unchecked,
                        unchecked, lda, unchecked, holds(c, c.ldb, c.op_b, c.k, c.n), unchecked, unchecked,
                        ldc});
  }
  if (c.routine == Routine::gemm_batch) {
    const bool apart = c.stride_c >= 0 && (!ldc || c.m <= 0 || c.n <= 0 || results_are_apart(c));
    return first_false({one_of(c.op_a, "NTC"), one_of(c.op_b, "NTC"), c.m >= 0, c.n >= 0, c.k >= 0, unchecked,
                        unchecked, lda, c.stride_a >= 0, unchecked, holds(c, c.ldb, c.op_b, c.k, c.n),
                        c.stride_b >= 0, unchecked, unchecked, ldc, apart, c.count >= 0});
  }
  if (c.routine == Routine::trsm) {
    return first_false({one_of(c.side, "LR"), one_of(c.uplo, "UL"), one_of(c.op_a, "NTC"),
                        one_of(c.diag, "NU"), c.m >= 0, c.n >= 0, unchecked, unchecked, lda, unchecked, ldc});
  }
  const char* ops = c.routine == Routine::herk ? "NC" : c.is_complex() ? "NT" : "NTC";
  return first_false({one_of(c.uplo, "UL"), one_of(c.op_a, ops), c.n >= 0, c.k >= 0, unchecked, unchecked,
                      lda, unchecked, unchecked, ldc});
}

constexpr std::array routine_stems{"gemm", "syrk", "herk", "trsm", "gemm_batch_strided"};

}  // namespace

std::string routine_name(const Call& call) {
  return call.type + std::string(routine_stems.at(int(call.routine)));
}

int first_bad_argument(const Call& call) {
  if (!one_of(call.layout, "CR")) return 1;
  const int position = first_bad_in_fortran_order(call);
  return position != 0 && call.cblas ? position + 1 : position;
}

bool result_overlaps_operand(const Call& call) {
  const Lines c = lines_of(call, call.c, call.ldc, 'N', call.m, call.n);
  const std::int64_t a_rows = call.routine == Routine::trsm ? call.k : call.m;
  return overlap(c, lines_of(call, call.a, call.lda, call.op_a, a_rows, call.k)) ||
         (call.routine == Routine::gemm &&
          overlap(c, lines_of(call, call.b, call.ldb, call.op_b, call.k, call.n)));
}

// The handlers are looked up at run time: a reference at link time would stop a program that has none.
void report_bad_argument(const Call& call, int position) {
  std::string name = routine_name(call);
  if (call.cblas) {
    name = "cblas_" + name;
    if (void* handler = dlsym(RTLD_DEFAULT, "cblas_xerbla")) {
      return reinterpret_cast<void (*)(int, const char*, const char*, ...)>(handler)(position, name.c_str(),
                                                                                     "");
    }
  } else {
    for (char& letter : name) letter = char(letter - 'a' + 'A');
    name += ' ';
    if (void* handler = dlsym(RTLD_DEFAULT, "xerbla_")) {
      return reinterpret_cast<void (*)(const char*, const int*, std::size_t)>(handler)(
          name.c_str(), &position, name.size());
    }
  }
  std::fprintf(stderr, " ** On entry to %s parameter number %d had an illegal value\n", name.c_str(),
               position);
}

}  // namespace hetero::blas
