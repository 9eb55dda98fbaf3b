// The C interface, as a thin layer over the C++ one.
#include <fmt/format.h>
#include <hetero/hetero.h>

#include <hetero/hetero.hpp>
#include <utility>

struct hetero_context {
  hetero::Context context;
};

namespace hetero::detail {
namespace {

struct LastCall {
  Report report;
  bool has_report = false;
  std::string json;
};

// Plain data, since exit handlers may call after this thread's objects have been destroyed.
thread_local std::array<char, 1024> last_error{};
thread_local LastCall* last_call_slot = nullptr;

LastCall& last_call() {
  struct Cleanup {
    ~Cleanup() { delete std::exchange(last_call_slot, nullptr); }
  };
  if (last_call_slot == nullptr) {
    thread_local const Cleanup cleanup;
    last_call_slot = new LastCall;
  }
  return *last_call_slot;
}

int fail_with(ErrorCode code, std::string_view message) noexcept {
  last_error[message.copy(last_error.data(), last_error.size() - 1)] = '\0';
  return int(code);
}

template <class Function>
int status_of(Function&& function) noexcept {
  try {
    last_error[0] = '\0';
    function();
    return HETERO_SUCCESS;
  } catch (const Error& error) {
    return fail_with(error.code(), error.what());
  } catch (const std::bad_alloc&) {
    return fail_with(ErrorCode::out_of_memory, "the host is out of memory");
  } catch (const std::exception& error) {
    return fail_with(ErrorCode::internal, error.what());
  } catch (...) {
    return fail_with(ErrorCode::internal, "an unknown exception");
  }
}

template <class T>
T& pointee(T* pointer, const char* name) {
  if (pointer == nullptr) throw Error(ErrorCode::invalid_argument, fmt::format("{} is a null pointer", name));
  return *pointer;
}

Layout layout_from(int layout) {
  if (layout == HETERO_ROW_MAJOR) return Layout::row_major;
  if (layout == HETERO_COL_MAJOR) return Layout::col_major;
  throw Error(ErrorCode::invalid_argument,
              fmt::format("layout is {}: use HETERO_ROW_MAJOR or HETERO_COL_MAJOR", layout));
}

// `rows` and `cols` are those of the result, op(matrix).
template <class T>
MatrixView<const T> apply_op(const char* name, int op, const void* data, int64_t rows, int64_t cols,
                             int64_t ld, Layout layout) {
  const auto* elements = static_cast<const T*>(data);
  if (op == HETERO_NO_TRANS) return {elements, rows, cols, ld, layout};
  const MatrixView<const T> stored(elements, cols, rows, ld, layout);
  if (op == HETERO_TRANS) return stored.transposed();
  if (op == HETERO_CONJ_TRANS) return stored.adjoint();
  throw Error(ErrorCode::invalid_argument,
              fmt::format("{} is {}: use HETERO_NO_TRANS, HETERO_TRANS or HETERO_CONJ_TRANS", name, op));
}

struct Strides {
  int64_t a;
  int64_t b;
  int64_t c;
  int64_t count;
};

template <class T, class Input = T>
int gemm_from_c(hetero_context* context, int layout, int op_a, int op_b, int64_t m, int64_t n, int64_t k,
                const void* alpha, const void* a, int64_t lda, const void* b, int64_t ldb, const void* beta,
                void* c, int64_t ldc, std::optional<Strides> strides = {}) noexcept {
  return status_of([&] {
    LastCall& last = last_call();
    last.has_report = false;
    const Layout order = layout_from(layout);
    Context& target = pointee(context, "the context").context;
    const T scale_product = pointee(static_cast<const T*>(alpha), "alpha");
    const T scale_c = pointee(static_cast<const T*>(beta), "beta");
    const auto left = apply_op<Input>("op_a", op_a, a, m, k, lda, order);
    const auto right = apply_op<Input>("op_b", op_b, b, k, n, ldb, order);
    const MatrixView<T> result(static_cast<T*>(c), m, n, ldc, order);
    const CallOptions call{.report = &last.report};
    if (strides) {
      target.gemm(scale_product, batch(left, strides->count, strides->a),
                  batch(right, strides->count, strides->b), scale_c,
                  batch(result, strides->count, strides->c), call);
    } else {
      target.gemm(scale_product, left, right, scale_c, result, call);
    }
    last.has_report = true;
  });
}

}  // namespace
}  // namespace hetero::detail

using hetero::detail::gemm_from_c;
using hetero::detail::pointee;
using hetero::detail::status_of;
using hetero::detail::Strides;

int hetero_context_create(const char* options, hetero_context** out) {
  return status_of([&] {
    pointee(out, "out") = nullptr;
    *out = new hetero_context{hetero::Context(hetero::parse_options(options != nullptr ? options : ""))};
  });
}

void hetero_context_destroy(hetero_context* context) { delete context; }

int hetero_sgemm(hetero_context* context, int layout, int op_a, int op_b, int64_t m, int64_t n, int64_t k,
                 float alpha, const float* a, int64_t lda, const float* b, int64_t ldb, float beta, float* c,
                 int64_t ldc) {
  return gemm_from_c<float>(context, layout, op_a, op_b, m, n, k, &alpha, a, lda, b, ldb, &beta, c, ldc);
}

int hetero_dgemm(hetero_context* context, int layout, int op_a, int op_b, int64_t m, int64_t n, int64_t k,
                 double alpha, const double* a, int64_t lda, const double* b, int64_t ldb, double beta,
                 double* c, int64_t ldc) {
  return gemm_from_c<double>(context, layout, op_a, op_b, m, n, k, &alpha, a, lda, b, ldb, &beta, c, ldc);
}

int hetero_cgemm(hetero_context* context, int layout, int op_a, int op_b, int64_t m, int64_t n, int64_t k,
                 const void* alpha, const void* a, int64_t lda, const void* b, int64_t ldb, const void* beta,
                 void* c, int64_t ldc) {
  return gemm_from_c<std::complex<float>>(context, layout, op_a, op_b, m, n, k, alpha, a, lda, b, ldb, beta,
                                          c, ldc);
}

int hetero_zgemm(hetero_context* context, int layout, int op_a, int op_b, int64_t m, int64_t n, int64_t k,
                 const void* alpha, const void* a, int64_t lda, const void* b, int64_t ldb, const void* beta,
                 void* c, int64_t ldc) {
  return gemm_from_c<std::complex<double>>(context, layout, op_a, op_b, m, n, k, alpha, a, lda, b, ldb, beta,
                                           c, ldc);
}

int hetero_hgemm(hetero_context* context, int layout, int op_a, int op_b, int64_t m, int64_t n, int64_t k,
                 float alpha, const void* a, int64_t lda, const void* b, int64_t ldb, float beta, float* c,
                 int64_t ldc) {
  return gemm_from_c<float, hetero::Half>(context, layout, op_a, op_b, m, n, k, &alpha, a, lda, b, ldb, &beta,
                                          c, ldc);
}

int hetero_bgemm(hetero_context* context, int layout, int op_a, int op_b, int64_t m, int64_t n, int64_t k,
                 float alpha, const void* a, int64_t lda, const void* b, int64_t ldb, float beta, float* c,
                 int64_t ldc) {
  return gemm_from_c<float, hetero::BFloat16>(context, layout, op_a, op_b, m, n, k, &alpha, a, lda, b, ldb,
                                              &beta, c, ldc);
}

int hetero_sgemm_batched(hetero_context* context, int layout, int op_a, int op_b, int64_t m, int64_t n,
                         int64_t k, float alpha, const float* a, int64_t lda, int64_t stride_a,
                         const float* b, int64_t ldb, int64_t stride_b, float beta, float* c, int64_t ldc,
                         int64_t stride_c, int64_t count) {
  return gemm_from_c<float>(context, layout, op_a, op_b, m, n, k, &alpha, a, lda, b, ldb, &beta, c, ldc,
                            Strides{stride_a, stride_b, stride_c, count});
}

int hetero_dgemm_batched(hetero_context* context, int layout, int op_a, int op_b, int64_t m, int64_t n,
                         int64_t k, double alpha, const double* a, int64_t lda, int64_t stride_a,
                         const double* b, int64_t ldb, int64_t stride_b, double beta, double* c, int64_t ldc,
                         int64_t stride_c, int64_t count) {
  return gemm_from_c<double>(context, layout, op_a, op_b, m, n, k, &alpha, a, lda, b, ldb, &beta, c, ldc,
                             Strides{stride_a, stride_b, stride_c, count});
}

int hetero_cgemm_batched(hetero_context* context, int layout, int op_a, int op_b, int64_t m, int64_t n,
                         int64_t k, const void* alpha, const void* a, int64_t lda, int64_t stride_a,
                         const void* b, int64_t ldb, int64_t stride_b, const void* beta, void* c, int64_t ldc,
                         int64_t stride_c, int64_t count) {
  return gemm_from_c<std::complex<float>>(context, layout, op_a, op_b, m, n, k, alpha, a, lda, b, ldb, beta,
                                          c, ldc, Strides{stride_a, stride_b, stride_c, count});
}

int hetero_zgemm_batched(hetero_context* context, int layout, int op_a, int op_b, int64_t m, int64_t n,
                         int64_t k, const void* alpha, const void* a, int64_t lda, int64_t stride_a,
                         const void* b, int64_t ldb, int64_t stride_b, const void* beta, void* c, int64_t ldc,
                         int64_t stride_c, int64_t count) {
  return gemm_from_c<std::complex<double>>(context, layout, op_a, op_b, m, n, k, alpha, a, lda, b, ldb, beta,
                                           c, ldc, Strides{stride_a, stride_b, stride_c, count});
}

int hetero_alloc(hetero_context* context, size_t bytes, void** out) {
  return status_of([&] {
    pointee(out, "out") = nullptr;
    *out = hetero::PinnedAllocator<std::byte>(pointee(context, "the context").context).allocate(bytes);
  });
}

void hetero_free(void* memory) {
  hetero::PinnedAllocator<std::byte>::deallocate(static_cast<std::byte*>(memory), 0);
}

const char* hetero_last_error() { return hetero::detail::last_error.data(); }

const char* hetero_last_report() {
  auto* last = hetero::detail::last_call_slot;
  if (last == nullptr || !last->has_report) return "null";
  const int status = status_of([&] { last->json = hetero::to_json(last->report); });
  return status == HETERO_SUCCESS ? last->json.c_str() : "null";
}

const char* hetero_version() { return hetero::version(); }
