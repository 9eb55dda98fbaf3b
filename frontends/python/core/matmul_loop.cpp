#include "core/loops.hpp"

namespace hetero::python {
namespace {

// (m, k), (k, n) -> (m, n)
template <class T, class Result>
struct Matmul {
  using Factor = std::conditional_t<Element<T>, T, float>;
  static constexpr bool has_syrk = Element<T>;

  explicit Matmul(const LoopArguments& loop)
      : count(loop.count()),
        a(loop.matrix<T>(0, loop.sizes[1], loop.sizes[2], 3)),
        b(loop.matrix<T>(1, loop.sizes[2], loop.sizes[3], 5)),
        c(loop.matrix<Result>(2, loop.sizes[1], loop.sizes[3], 7)) {}

  // NumPy gives an exactly symmetric result for these, and programs count on it.
  [[nodiscard]] bool is_gram() const { return b == a.transposed() && c.rows > 1; }

  [[nodiscard]] bool is_batch() const {
    const auto fits = []<class U>(const Strided<U>& stack) {
      return stack.view() && stack.next_step >= 0 && stack.next_step % Index(sizeof(U)) == 0;
    };
    return count > 1 && !is_gram() && fits(a) && fits(b) && fits(c) && c.next_step > 0;
  }

  static blas::Call describe(const LoopArguments& loop) {
    const Matmul product(loop);
    using blas::Routine;
    return {.routine = product.is_gram()   ? (has_syrk ? Routine::syrk : Routine::gemm)
                       : product.count > 1 ? Routine::gemm_batch
                                           : Routine::gemm,
            .type = letter_of<T>,
            .m = product.c.rows,
            .n = product.c.cols,
            .k = product.a.cols,
            .count = product.count};
  }

  static Verdict run(const LoopArguments& loop, const Means& means) {
    const Matmul product(loop);
    if (product.is_batch()) {
      const auto all = [&]<class U>(const Strided<U>& stack) {
        return batch(*stack.view(), product.count, stack.next_step / Index(sizeof(U)));
      };
      means.context.gemm(Factor{1}, all(product.a), all(product.b), Factor{0}, all(product.c), means.call);
    } else {
      for (Index index = 0; index < product.count; ++index) product.multiply(index, means);
    }
    return Verdict::fine;
  }

  void multiply(Index index, const Means& means) const {
    const auto left = Workable<T>::for_input(a[index], means.threads);
    const auto result = Workable<Result>::for_output(c[index]);
    if (is_gram()) {
      if constexpr (has_syrk) {
        means.context.syrk(Uplo::lower, T{1}, left.view(), T{0}, result.view(), means.call);
      } else {
        means.context.gemm(1, left.view(), left.view().transposed(), 0, result.view(), means.call);
      }
      mirror(result.matrix(), means.threads);
    } else {
      means.context.gemm(Factor{1}, left.view(), Workable<T>::for_input(b[index], means.threads).view(),
                         Factor{0}, result.view(), means.call);
    }
    result.deliver(c[index], means.threads);
  }

  // Copies the lower triangle to the upper one, a rectangle at a time, so that no thread writes what another
  // reads.
  static void mirror(const Strided<Result>& square, int threads) {
    if (square.rows < 2) return;
    const Index half = square.rows / 2;
    const auto part = [&](Index row, Index col, Index rows, Index cols) {
      return Strided<Result>{reinterpret_cast<char*>(&square(row, col)), rows, cols, square.row_step,
                             square.col_step};
    };
    const Strided<Result> below = part(half, 0, square.rows - half, half).transposed();
    assign(part(0, half, half, square.rows - half), below, threads, below);
    mirror(part(0, 0, half, half), threads);
    mirror(part(half, half, square.rows - half, square.rows - half), threads);
  }

  Index count;
  Strided<T> a;
  Strided<T> b;
  Strided<Result> c;
};

template <class T, class Result = T>
constexpr Loop matmul_loop{Matmul<T, Result>::describe, Matmul<T, Result>::run};

}  // namespace

const Loops matmul_loops{matmul_loop<Half>, matmul_loop<float>, matmul_loop<double>,
                         matmul_loop<std::complex<float>>, matmul_loop<std::complex<double>>};
const Loops bfloat16_matmul_loops{Loop{}, matmul_loop<BFloat16, float>};

}  // namespace hetero::python
