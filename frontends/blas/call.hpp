// What passes between the two halves of the drop-in BLAS.
//
// The front (libhetero_blas.so) is loaded into every process under a preload, so it needs only the C
// library: it costs a program nothing, and forces no libstdc++, oneTBB or OpenCL on one that brings its
// own. It loads the engine, and with it libhetero, for the first call that is worth a second look.
#pragma once

#include <cstdint>
#include <initializer_list>

namespace hetero::blas {

// LAPACK's come last, from getrf on.
enum class Routine : char {
  gemm,
  syrk,
  herk,
  trsm,
  gemm_batch,
  symm,
  hemm,
  syr2k,
  her2k,
  trmm,
  getrf,
  getrs,
  getri,
  gesv,
  potrf,
  potrs,
  potri,
  posv,
  trtrs,
  sytrf,
  sytrs,
  sysv,
  hetrf,
  hetrs,
  hesv,
  geqrf,
  orgqr,
  ormqr,
  gels,
  qr,  // NumPy's, which is geqrf and orgqr
  // The spectral ones.
  syev,
  syevd,
  syevr,
  sygvd,
  gesdd,
  gesvd,
  gelsd
};

// What those have beyond the other routines' arguments. The bounds and the cutoff are reals of the call's
// precision.
struct SpectralArguments {
  char job = 'N';     // for the eigenvectors, or for U
  char job_vh = 'N';  // gesdd's one letter is given as gesvd's two
  char range = 'A';
  std::int64_t pencil = 1;
  void* values = nullptr;
  void* u = nullptr;  // or syevr's vectors
  std::int64_t ldu = 1;
  void* vh = nullptr;
  std::int64_t ldvh = 1;
  const void* lower = nullptr;  // or gelsd's cutoff
  const void* upper = nullptr;
  std::int64_t first = 0;  // counted from 1
  std::int64_t last = 0;
  void* count = nullptr;  // of the eigenvalues found, or the rank
  void* support = nullptr;
  void* real_work = nullptr;
  void* integer_work = nullptr;
  // Where the routine is not told these, it has enough.
  std::int64_t real_work_size = INT64_MAX;
  std::int64_t integer_work_size = INT64_MAX;
  void* own_divide_and_conquer = nullptr;  // see Definition
};

// One call's arguments, unchecked. The options are upper-case letters as in Fortran; any other is bad.
struct Call {
  Routine routine = Routine::gemm;
  char type = 'd';  // s, d, c or z; or h and b, for Python's float16 and bfloat16
  bool cblas = false;
  char layout = 'C';  // or R
  char side = 'L';
  char uplo = 'U';
  char op_a = 'N';
  char op_b = 'N';
  char diag = 'N';
  // The result is m x n, and k is the inner size: that of the triangle or the factors, if there are any, or
  // the number of reflectors.
  std::int64_t m = 0;
  std::int64_t n = 0;
  std::int64_t k = 0;
  const void* alpha = nullptr;
  const void* a = nullptr;
  std::int64_t lda = 0;
  const void* b = nullptr;
  std::int64_t ldb = 0;
  const void* beta = nullptr;
  void* c = nullptr;  // the result, which the solves call B and the factorisations A
  std::int64_t ldc = 0;
  std::int64_t count = 1;  // of a batch, whose strides count elements
  std::int64_t stride_a = 0;
  std::int64_t stride_b = 0;
  std::int64_t stride_c = 0;
  bool wide = false;  // xerbla's integer has 64 bits, and so have these:
  void* pivots = nullptr;
  void* info = nullptr;
  void* work = nullptr;
  std::int64_t work_size = 0;
  void* tau = nullptr;
  bool a_is_wide = false;  // in least squares, A is then k x m, and else m x k
  bool finds_vectors = false;
  bool spares_copies = false;  // the other route would also copy and scan its matrices, on one thread
  const SpectralArguments* spectral = nullptr;

  [[nodiscard]] bool is_complex() const { return type == 'c' || type == 'z'; }
  [[nodiscard]] bool is_lapack() const { return routine >= Routine::getrf; }
  [[nodiscard]] bool only_asks_for_work_size() const {
    return work_size == -1 ||
           (spectral != nullptr && (spectral->real_work_size == -1 || spectral->integer_work_size == -1));
  }
  [[nodiscard]] bool is_spectral() const { return routine >= Routine::syev; }
  [[nodiscard]] bool is_any_of(std::initializer_list<Routine> routines) const {
    bool found = false;
    for (const Routine each : routines) found |= each == routine;
    return found;
  }
  // Its size alone decides where it goes, since the signs of vectors must not depend on a timing.
  [[nodiscard]] bool keeps_its_route() const { return routine == Routine::qr || finds_vectors; }
  [[nodiscard]] double flops() const { return real_flops() * double(count) * (is_complex() ? 4 : 1); }

 private:
  [[nodiscard]] double real_flops() const {
    const double box = double(m) * double(n) * double(k);
    const double square = double(k) * double(k);
    const double cube = square * double(k);
    const double reflections = 4 * box - 2 * (double(m) + double(n)) * square + cube * 4 / 3;
    switch (routine) {
      case Routine::syrk:
      case Routine::herk:
      case Routine::trmm:
      case Routine::trsm:
      case Routine::trtrs: return box;
      case Routine::getrf: return box - cube / 3;
      case Routine::getri: return cube * 4 / 3;
      case Routine::gesv: return 2 * box + cube * 2 / 3;
      case Routine::potrf:
      case Routine::sytrf:
      case Routine::hetrf: return cube / 3;
      case Routine::potri: return cube * 2 / 3;
      case Routine::posv:
      case Routine::sysv:
      case Routine::hesv: return 2 * box + cube / 3;
      case Routine::geqrf:
      case Routine::orgqr: return reflections;
      case Routine::qr: return 2 * reflections;
      case Routine::ormqr: return 4 * box - 2 * square * double(side == 'L' ? n : m);
      case Routine::gels: return 4 * box + 2 * square * double(m) - cube * 2 / 3;
      case Routine::syev:
      case Routine::syevd:
      case Routine::syevr: return cube * (finds_vectors ? 14 : 4) / 3;
      case Routine::sygvd: return cube * (finds_vectors ? 21 : 8) / 3;
      case Routine::gesdd:
      case Routine::gesvd: return finds_vectors ? 6 * box + 4 * cube : 2 * box + cube * 2 / 3;
      case Routine::gelsd: return 8 * box + 2 * square * double(m) + cube * 2 / 3;
      default: return 2 * box;
    }
  }
};

// A BLAS's own function for the number of threads that it may use now.
using ThreadQuery = int (*)();

// Makes the same call to the program's own BLAS. Empty if the program has none.
struct OwnBlas {
  void (*function)(const void* arguments) = nullptr;
  const void* arguments = nullptr;
  ThreadQuery threads = nullptr;  // not every BLAS has one

  template <class Closure>
  static OwnBlas calling(const Closure& closure, ThreadQuery threads) {
    return {[](const void* address) { (*static_cast<const Closure*>(address))(); }, &closure, threads};
  }

  explicit operator bool() const { return function != nullptr; }
  void operator()() const { function(arguments); }
};

// A tuned BLAS does this much in some 20 microseconds, so that timing it would begin to show.
inline constexpr double small_call_flops = 2e6;

// NumPy's float16 product is a plain loop, hundreds of times slower than a BLAS.
inline double small_flops_for(const Call& call) { return call.type == 'h' ? 2e4 : small_call_flops; }

// With less address space left, a call goes to the program's BLAS before anything else is touched: even a
// thread's first use of a thread-local variable allocates, and glibc aborts if that fails.
inline constexpr double least_address_space = 64 << 20;

struct Engine {
  bool (*wants_small_calls)();
  void (*serve)(const Call& call, OwnBlas own_blas);
};

}  // namespace hetero::blas
