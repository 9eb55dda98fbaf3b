// Describes the calls of LAPACK's names.
#pragma once

#include <algorithm>

#include "front/fortran.hpp"

namespace hetero::blas {

// The options are those that the routine has, in the order uplo, op, diag.
struct Letters {
  const char* uplo = "U";
  const char* op = "N";
  const char* diag = "N";
};

inline Call factoring(const Definition& own, Routine routine, char type, Integer m, Integer n, void* a,
                      Integer lda, void* pivots, void* info, Letters options = {}) {
  return {.routine = routine,
          .type = type,
          .uplo = upper(options.uplo),
          .op_a = upper(options.op),
          .diag = upper(options.diag),
          .m = own.read(m),
          .n = own.read(n),
          .k = std::min(own.read(m), own.read(n)),
          .c = a,
          .ldc = own.read(lda),
          .wide = own.wide,
          .pivots = pivots,
          .info = info};
}

inline Call solving(const Definition& own, Routine routine, char type, Integer n, Integer sides,
                    const void* a, Integer lda, void* pivots, void* b, Integer ldb, void* info,
                    Letters options = {}) {
  Call call = factoring(own, routine, type, n, sides, b, ldb, pivots, info, options);
  call.k = call.m;
  call.a = a;
  call.lda = own.read(lda);
  return call;
}

inline Call working(const Definition& own, Call call, void* work, Integer work_size) {
  call.work = work;
  call.work_size = own.read(work_size);
  return call;
}

// Without a k, it finds the reflectors.
inline Call reflecting(const Definition& own, Routine routine, char type, Integer m, Integer n, Integer k,
                       void* a, Integer lda, void* tau, void* info) {
  Call call = factoring(own, routine, type, m, n, a, lda, nullptr, info);
  if (k != nullptr) call.k = own.read(k);
  call.tau = tau;
  return call;
}

inline Call applying(const Definition& own, Call call, const char* side, const char* op, const void* a,
                     Integer lda) {
  call.side = upper(side);
  call.op_b = upper(op);
  call.a = a;
  call.lda = own.read(lda);
  return call;
}

inline Call fitting(const Definition& own, Routine routine, char type, const char* op, Integer m, Integer n,
                    Integer sides, void* a, Integer lda, void* b, Integer ldb, void* info) {
  Call call = applying(own, factoring(own, routine, type, m, n, b, ldb, nullptr, info), "L", op, a, lda);
  call.a_is_wide = call.m < call.n;
  call.m = std::max(call.m, call.n);
  call.n = own.read(sides);
  return call;
}

}  // namespace hetero::blas

// `parameters` is in brackets. The rest is what intercept() takes after `own`.
#define LAPACK_NAME(name, parameters, ...) \
  HETERO_API void name parameters {        \
    FIND_OWN_DEFINITION(name);             \
    intercept(own, __VA_ARGS__);           \
  }
