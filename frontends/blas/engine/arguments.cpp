#include "engine/arguments.hpp"

#include <algorithm>
#include <array>
#include <cstdio>
#include <initializer_list>
#include <string_view>

#include "engine/work_sizes.hpp"
#include "platform/host.hpp"

namespace hetero::blas {
namespace {

bool one_of(char option, std::string_view letters) { return letters.find(option) != std::string_view::npos; }

// Whether `ld` can hold a matrix that is rows x cols after `op`.
bool holds(const Call& call, std::int64_t ld, char op, std::int64_t rows, std::int64_t cols) {
  return ld >= std::max<std::int64_t>(1, (op == 'N') == (call.layout == 'C') ? rows : cols);
}

int first_false(std::initializer_list<bool> good) {
  const auto bad = std::find(good.begin(), good.end(), false);
  return bad == good.end() ? 0 : int(bad - good.begin()) + 1;
}

// A stored matrix's columns, or its rows, in bytes.
struct Lines {
  std::int64_t start, length, count, pitch;
};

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
  const bool side = one_of(c.side, "LR");
  const bool uplo = one_of(c.uplo, "UL");
  const bool diag = one_of(c.diag, "NU");
  const bool op = one_of(c.op_a, "NTC");
  const bool m = c.m >= 0;
  const bool n = c.n >= 0;
  const bool k = c.k >= 0;
  const Size a = size_of_a(c);
  const bool lda = holds(c, c.lda, c.op_a, a.rows, a.cols);
  const bool ldb = holds(c, c.ldb, c.op_b, size_of_b(c).rows, size_of_b(c).cols);
  const bool ldc = holds(c, c.ldc, 'N', c.m, c.n);
  const bool hermitian = c.routine == Routine::herk || c.routine == Routine::her2k;
  const bool rank_op = one_of(c.op_a, hermitian ? "NC" : c.is_complex() ? "NT" : "NTC");
  const bool q_op = one_of(c.op_b, c.is_complex() ? "NC" : "NT");
  const bool work = c.work_size >= least_work_sizes(c).numbers || c.only_asks_for_work_size();
  constexpr bool any = true;  // a scalar or a pointer
  switch (c.routine) {
    case Routine::gemm:
      return first_false({op, one_of(c.op_b, "NTC"), m, n, k, any, any, lda, any, ldb, any, any, ldc});
    case Routine::gemm_batch: {
      const bool apart = c.stride_c >= 0 && (!ldc || c.m <= 0 || c.n <= 0 || results_are_apart(c));
      return first_false({op, one_of(c.op_b, "NTC"), m, n, k, any, any, lda, c.stride_a >= 0, any, ldb,
                          c.stride_b >= 0, any, any, ldc, apart, c.count >= 0});
    }
    case Routine::symm:
    case Routine::hemm: return first_false({side, uplo, m, n, any, any, lda, any, ldb, any, any, ldc});
    case Routine::syrk:
    case Routine::herk: return first_false({uplo, rank_op, n, k, any, any, lda, any, any, ldc});
    case Routine::syr2k:
    case Routine::her2k: return first_false({uplo, rank_op, n, k, any, any, lda, any, ldb, any, any, ldc});
    case Routine::trmm:
    case Routine::trsm: return first_false({side, uplo, op, diag, m, n, any, any, lda, any, ldc});
    case Routine::getrf: return first_false({m, n, any, ldc});
    case Routine::getrs: return first_false({op, m, n, any, lda, any, any, ldc});
    case Routine::getri: return first_false({n, any, ldc, any, any, work});
    case Routine::gesv: return first_false({m, n, any, lda, any, any, ldc});
    case Routine::potrf:
    case Routine::potri: return first_false({uplo, n, any, ldc});
    case Routine::potrs:
    case Routine::posv: return first_false({uplo, m, n, any, lda, any, ldc});
    case Routine::trtrs: return first_false({uplo, op, diag, m, n, any, lda, any, ldc});
    case Routine::sytrf:
    case Routine::hetrf: return first_false({uplo, n, any, ldc, any, any, work});
    case Routine::sytrs:
    case Routine::hetrs: return first_false({uplo, m, n, any, lda, any, any, ldc});
    case Routine::sysv:
    case Routine::hesv: return first_false({uplo, m, n, any, lda, any, any, ldc, any, work});
    case Routine::geqrf: return first_false({m, n, any, ldc, any, any, work});
    case Routine::orgqr: return first_false({m, n && c.n <= c.m, k && c.k <= c.n, any, ldc, any, any, work});
    case Routine::ormqr:
      return first_false({side, q_op, m, n, k && c.k <= a.rows, any, lda, any, any, ldc, any, work});
    case Routine::gels:
      return first_false({q_op, a.rows >= 0, a.cols >= 0, n, any, lda, any, ldc, any, work});
    default: return 0;
  }
}

int first_bad_in_spectral_call(const Call& c) {
  const SpectralArguments& rest = *c.spectral;
  const WorkSizes least = least_work_sizes(c);
  const Size a = size_of_a(c);
  const bool job = one_of(rest.job, "NV");
  const bool uplo = one_of(c.uplo, "UL");
  const bool m = c.m >= 0;
  const bool n = c.n >= 0;
  const bool lda = holds(c, c.lda, 'N', a.rows, a.cols);
  const bool ldc = holds(c, c.ldc, 'N', c.m, c.n);
  const bool ldu = holds(c, rest.ldu, 'N', one_of(rest.job, "VAS") ? c.m : 0, 0);
  const bool ldvh = holds(c, rest.ldvh, 'N', rest.job_vh == 'A' ? c.n : rest.job_vh == 'S' ? c.k : 0, 0);
  constexpr bool any = true;
  // The work spaces follow these arguments, each with its size.
  const auto or_work = [&](std::initializer_list<bool> good) {
    if (const int position = first_false(good); position != 0 || c.only_asks_for_work_size()) return position;
    const auto before = int(good.size());
    return c.work_size < least.numbers               ? before + 2
           : rest.real_work_size < least.reals       ? before + 4
           : rest.integer_work_size < least.integers ? before + (c.is_complex() ? 6 : 4)
                                                     : 0;
  };
  switch (c.routine) {
    case Routine::syevr: {
      const bool bounds =
          rest.range != 'V' || c.n == 0 || read_real(c, rest.upper) > read_real(c, rest.lower);
      const bool first =
          rest.range != 'I' || (rest.first >= 1 && rest.first <= std::max<std::int64_t>(1, c.n));
      const bool last = rest.range != 'I' || (rest.last >= std::min(c.n, rest.first) && rest.last <= c.n);
      return or_work({job, one_of(rest.range, "AVI"), uplo, n, any, ldc, any, bounds, first, last, any, any,
                      any, any, ldu, any});
    }
    case Routine::sygvd:
      return or_work({rest.pencil >= 1 && rest.pencil <= 3, job, uplo, n, any, ldc, any, lda, any});
    case Routine::gesdd: return or_work({one_of(rest.job, "ASON"), m, n, any, ldc, any, any, ldu, any, ldvh});
    case Routine::gesvd:
      return or_work({one_of(rest.job, "ASON"), one_of(rest.job_vh, rest.job == 'O' ? "ASN" : "ASON"), m, n,
                      any, ldc, any, any, ldu, any, ldvh});
    case Routine::gelsd: return or_work({a.rows >= 0, a.cols >= 0, n, any, lda, any, ldc, any, any, any});
    default: return or_work({job, uplo, n, any, ldc, any});
  }
}

constexpr std::array routine_stems{"gemm",  "syrk",  "herk",  "trsm",  "gemm_batch_strided",
                                   "symm",  "hemm",  "syr2k", "her2k", "trmm",
                                   "getrf", "getrs", "getri", "gesv",  "potrf",
                                   "potrs", "potri", "posv",  "trtrs", "sytrf",
                                   "sytrs", "sysv",  "hetrf", "hetrs", "hesv",
                                   "geqrf", "orgqr", "ormqr", "gels",  "qr",
                                   "syev",  "syevd", "syevr", "sygvd", "gesdd",
                                   "gesvd", "gelsd"};

}  // namespace

std::int64_t element_bytes(const Call& call) { return call.type == 's' ? 4 : call.type == 'z' ? 16 : 8; }

Size size_of_a(const Call& call) {
  switch (call.routine) {
    case Routine::gemm:
    case Routine::gemm_batch:
    case Routine::syrk:
    case Routine::herk:
    case Routine::syr2k:
    case Routine::her2k: return {call.m, call.k};
    case Routine::getrf:
    case Routine::getri:
    case Routine::potrf:
    case Routine::potri:
    case Routine::sytrf:
    case Routine::hetrf:
    case Routine::geqrf:
    case Routine::orgqr:
    case Routine::syev:
    case Routine::syevd:
    case Routine::syevr:
    case Routine::gesdd:
    case Routine::gesvd: return {};
    case Routine::ormqr: return {call.side == 'L' ? call.m : call.n, call.k};
    case Routine::gels:
    case Routine::gelsd: return call.a_is_wide ? Size{call.k, call.m} : Size{call.m, call.k};
    default: return {call.k, call.k};
  }
}

Size size_of_b(const Call& call) {
  switch (call.routine) {
    case Routine::gemm:
    case Routine::gemm_batch: return {call.k, call.n};
    case Routine::symm:
    case Routine::hemm: return {call.m, call.n};
    case Routine::syr2k:
    case Routine::her2k: return {call.m, call.k};
    default: return {};
  }
}

double read_real(const Call& call, const void* real) {
  return call.type == 's' || call.type == 'c' ? *static_cast<const float*>(real)
                                              : *static_cast<const double*>(real);
}

void write_integer(const Call& call, void* array, std::int64_t index, std::int64_t value) {
  if (call.wide) {
    static_cast<std::int64_t*>(array)[index] = value;
  } else {
    static_cast<int*>(array)[index] = int(value);
  }
}

bool has_an_info(const Call& call) {
  return call.info != nullptr && (call.wide ? *static_cast<const std::int64_t*>(call.info)
                                            : *static_cast<const int*>(call.info)) != 0;
}

std::string routine_name(const Call& call) {
  std::string stem = routine_stems.at(int(call.routine));
  if (call.is_complex() && stem.starts_with("or")) stem.replace(0, 2, "un");
  if (call.is_complex() && call.is_spectral() && stem.starts_with("sy")) stem.replace(0, 2, "he");
  return call.type + stem;
}

int first_bad_argument(const Call& call) {
  if (!one_of(call.layout, "CR")) return 1;
  const int position =
      call.is_spectral() ? first_bad_in_spectral_call(call) : first_bad_in_fortran_order(call);
  return position != 0 && call.cblas ? position + 1 : position;
}

bool result_overlaps_operand(const Call& call) {
  const Lines c = lines_of(call, call.c, call.ldc, 'N', call.m, call.n);
  return overlap(c,
                 lines_of(call, call.a, call.lda, call.op_a, size_of_a(call).rows, size_of_a(call).cols)) ||
         overlap(c, lines_of(call, call.b, call.ldb, call.op_b, size_of_b(call).rows, size_of_b(call).cols));
}

// The handlers are looked up at run time: a reference at link time would stop a program that has none.
void report_bad_argument(const Call& call, int position) {
  if (call.is_lapack()) write_integer(call, call.info, 0, -position);
  std::string name = routine_name(call);
  if (call.cblas) {
    name = "cblas_" + name;
    if (void* handler = detail::exported_function("cblas_xerbla")) {
      return reinterpret_cast<void (*)(std::intptr_t, const char*, const char*, ...)>(handler)(
          position, name.c_str(), "");
    }
  } else {
    for (char& letter : name) letter = letter >= 'a' ? char(letter - 'a' + 'A') : letter;
    name.resize(std::max<std::size_t>(name.size(), 6), ' ');
    if (void* handler = detail::exported_function("xerbla_")) {
      const std::int64_t wide_position = position;
      return reinterpret_cast<void (*)(const char*, const void*, std::size_t)>(handler)(
          name.c_str(), call.wide ? static_cast<const void*>(&wide_position) : &position, name.size());
    }
  }
  std::fprintf(stderr, " ** On entry to %s parameter number %d had an illegal value\n", name.c_str(),
               position);
}

}  // namespace hetero::blas
