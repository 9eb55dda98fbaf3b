// Each allocation under a drop-in call fails in turn, each time in a new process. No result may be wrong.
#include <dlfcn.h>
#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <climits>
#include <csignal>
#include <cstdlib>
#include <new>
#include <utility>
#include <vector>

extern "C" {
void cblas_dgemm(int layout, int op_a, int op_b, int m, int n, int k, double alpha, const double* a, int lda,
                 const double* b, int ldb, double beta, double* c, int ldc);
void cblas_dsyrk(int layout, int uplo, int op, int n, int k, double alpha, const double* a, int lda,
                 double beta, double* c, int ldc);
void cblas_dtrsm(int layout, int side, int uplo, int op, int diag, int m, int n, double alpha,
                 const double* a, int lda, double* b, int ldb);
void dgels_(const char* op, const int* m, const int* n, const int* sides, double* a, const int* lda,
            double* b, const int* ldb, double* work, const int* work_size, int* info, std::size_t op_length);
}

namespace {

std::atomic<long> allocations{0};
long first_failure = LONG_MAX;
long last_failure = LONG_MAX;
std::size_t least_failing_bytes = 0;

void* allocate(std::size_t bytes, std::size_t alignment) {
  const long index = bytes >= least_failing_bytes ? allocations++ : -1;
  void* memory = nullptr;
  if ((index >= first_failure && index <= last_failure) || posix_memalign(&memory, alignment, bytes) != 0)
    throw std::bad_alloc();
  return memory;
}

constexpr int col_major = 102, no_trans = 111, lower = 122, unit = 132, left = 141;
constexpr int n = 130;
constexpr int wide = 1024;  // enough columns for two threads

using Matrix = std::vector<double>;

// Whole numbers, and a triangle whose only entries are in its first column, keep every result exact.
Matrix filled(int cols) {
  Matrix values(n * wide);
  for (int i = 0; i < n * cols; ++i) values[i] = i % 7 - 3;
  return values;
}

enum Verdict { right, wrong, no_failure_reached };

// With a nonzero beta, nobody can finish a product that fails after it has written its result.
void allow_abort_once_changed(const double& element) {
  static const double* const watched = &element;
  static const double before = element;
  std::signal(SIGABRT, [](int /*signal*/) { _exit(*watched != before ? right : wrong); });
}

void prepare_to_fail(bool first_call, long failure, bool for_good) {
  if (first_call) {
    // A new context builds paths, and libstdc++ 12's crash when one of their small allocations fails.
    least_failing_bytes = 512;
  } else {
    const double one = 1;
    double product = 0;
    cblas_dgemm(col_major, no_trans, no_trans, 1, 1, 1, 1, &one, 1, &one, 1, 0, &product, 1);
  }
  first_failure = allocations + failure;
  last_failure = for_good ? LONG_MAX : first_failure;
}

class OutOfMemory : public testing::Test {
 protected:
  void SetUp() override {
    setenv("HETERO_OPTIONS", "devices=none split=0 threads=2 cache=off", 1);
    setenv("OMP_NUM_THREADS", "1", 1);
    own_blas_ = dlopen("liblapack.so.3", RTLD_NOW);  // and the BLAS under it
    if (own_blas_ == nullptr) GTEST_SKIP() << "there is no BLAS";
    ASSERT_NE(dlopen(HETERO_BLAS_ENGINE, RTLD_NOW), nullptr);  // once, not in every child
  }

  // `call` applies a BLAS function to the result.
  template <class Function, class Apply>
  void sweep(Function* ours, const char* name, bool reads_result, const Apply& call) {
    auto* const own = reinterpret_cast<Function*>(dlsym(own_blas_, name));
    for (const bool first_call : {true, false}) {
      for (const bool for_good : {false, true}) {
        long failure = 0;
        for (int verdict = right; verdict != no_failure_reached; ++failure) {
          if (fork() == 0) {
            Matrix result = start_;
            Matrix expected = start_;
            if (reads_result) allow_abort_once_changed(result.back());
            prepare_to_fail(first_call, failure, for_good);
            call(ours, result.data());
            const bool reached = allocations > std::exchange(first_failure, LONG_MAX);
            call(own, expected.data());
            _exit(result != expected ? wrong : reached ? right : no_failure_reached);
          }
          int status = 0;
          wait(&status);
          verdict = WIFEXITED(status) ? WEXITSTATUS(status) : wrong;
          ASSERT_NE(verdict, wrong) << "allocation " << failure << (for_good ? " and the rest" : "")
                                    << (first_call ? " of the first call" : "") << ", status " << status;
        }
        EXPECT_GT(failure, 3);
      }
    }
  }

 private:
  const Matrix start_ = filled(wide);
  void* own_blas_ = nullptr;
};

TEST_F(OutOfMemory, GemmFinishes) {
  const Matrix a = filled(wide);
  for (const double beta : {0, 2}) {
    sweep(cblas_dgemm, "cblas_dgemm", beta != 0, [&](auto gemm, double* c) {
      gemm(col_major, no_trans, no_trans, n, wide, n, 3, a.data(), n, a.data(), n, beta, c, n);
    });
  }
}

TEST_F(OutOfMemory, SyrkFinishes) {
  const Matrix a = filled(wide);
  for (const double beta : {0, 2}) {
    sweep(cblas_dsyrk, "cblas_dsyrk", beta != 0,
          [&](auto syrk, double* c) { syrk(col_major, lower, no_trans, 60, n, 3, a.data(), n, beta, c, n); });
  }
}

TEST_F(OutOfMemory, TrsmFinishes) {
  const Matrix a = filled(1);
  sweep(cblas_dtrsm, "cblas_dtrsm", true, [&](auto trsm, double* b) {
    trsm(col_major, left, lower, no_trans, unit, n, wide, 3, a.data(), n, b, n);
  });
}

TEST_F(OutOfMemory, GelsHandsBackTheMatrixThatItScaled) {
  constexpr int side = 8;
  Matrix work(wide);
  sweep(dgels_, "dgels_", false, [&](auto gels, double* b) {
    std::signal(SIGABRT, [](int /*signal*/) { _exit(right); });  // once it has begun to factor
    std::array<double, std::size_t{side} * side> a{};
    for (int i = 0; i < side; ++i) a[i + i * side] = 0x1p1000;
    int info = 0;
    gels("N", &side, &side, &side, a.data(), &side, b, &n, work.data(), &wide, &info, 1);
  });
}

}  // namespace

void* operator new(std::size_t bytes) { return allocate(bytes, alignof(std::max_align_t)); }
void* operator new(std::size_t bytes, std::align_val_t alignment) {
  return allocate(bytes, std::size_t(alignment));
}
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t /*bytes*/) noexcept { std::free(memory); }
