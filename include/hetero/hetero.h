/* The C interface: C = alpha * op(A) * op(B) + beta * C, split between OpenCL devices and CPU threads.
 * No function throws or aborts. A context may be used from several threads at once. */
#ifndef HETERO_HETERO_H
#define HETERO_HETERO_H

#include <hetero/export.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

enum hetero_status {
  HETERO_SUCCESS = 0,
  HETERO_INVALID_ARGUMENT = 1,
  HETERO_INVALID_OPTION = 2,
  HETERO_DEVICE_NOT_FOUND = 3,
  HETERO_OUT_OF_MEMORY = 4,
  HETERO_STOPPED = 5,
  HETERO_BUILD_FAILED = 6,
  HETERO_INTERNAL_ERROR = 7
};

/* These two carry CBLAS's values, so CblasColMajor and CblasTrans may be passed as they are. */
enum hetero_layout { HETERO_ROW_MAJOR = 101, HETERO_COL_MAJOR = 102 };
enum hetero_op { HETERO_NO_TRANS = 111, HETERO_TRANS = 112, HETERO_CONJ_TRANS = 113 };

typedef struct hetero_context hetero_context;

/* `options` holds key=value pairs separated by spaces, or is null. On failure *out is null. */
HETERO_API int hetero_context_create(const char* options, hetero_context** out);

/* Accepts null. */
HETERO_API void hetero_context_destroy(hetero_context* context);

/* op(A) is m x k, op(B) is k x n and C is m x n, as in CBLAS. Bad arguments leave C untouched. */
HETERO_API int hetero_sgemm(hetero_context* context, int layout, int op_a, int op_b, int64_t m, int64_t n,
                            int64_t k, float alpha, const float* a, int64_t lda, const float* b, int64_t ldb,
                            float beta, float* c, int64_t ldc);
HETERO_API int hetero_dgemm(hetero_context* context, int layout, int op_a, int op_b, int64_t m, int64_t n,
                            int64_t k, double alpha, const double* a, int64_t lda, const double* b,
                            int64_t ldb, double beta, double* c, int64_t ldc);

/* Complex numbers are (real, imaginary) pairs of float or double; the scalars go by pointer. */
HETERO_API int hetero_cgemm(hetero_context* context, int layout, int op_a, int op_b, int64_t m, int64_t n,
                            int64_t k, const void* alpha, const void* a, int64_t lda, const void* b,
                            int64_t ldb, const void* beta, void* c, int64_t ldc);
HETERO_API int hetero_zgemm(hetero_context* context, int layout, int op_a, int op_b, int64_t m, int64_t n,
                            int64_t k, const void* alpha, const void* a, int64_t lda, const void* b,
                            int64_t ldb, const void* beta, void* c, int64_t ldc);

/* hetero_sgemm with A and B in IEEE's binary16, and in bfloat16. */
HETERO_API int hetero_hgemm(hetero_context* context, int layout, int op_a, int op_b, int64_t m, int64_t n,
                            int64_t k, float alpha, const void* a, int64_t lda, const void* b, int64_t ldb,
                            float beta, float* c, int64_t ldc);
HETERO_API int hetero_bgemm(hetero_context* context, int layout, int op_a, int op_b, int64_t m, int64_t n,
                            int64_t k, float alpha, const void* a, int64_t lda, const void* b, int64_t ldb,
                            float beta, float* c, int64_t ldc);

/* `count` products of one shape. A stride counts the elements from one matrix to the next, and 0 shares A or
 * B. No two Cs may overlap. */
HETERO_API int hetero_sgemm_batched(hetero_context* context, int layout, int op_a, int op_b, int64_t m,
                                    int64_t n, int64_t k, float alpha, const float* a, int64_t lda,
                                    int64_t stride_a, const float* b, int64_t ldb, int64_t stride_b,
                                    float beta, float* c, int64_t ldc, int64_t stride_c, int64_t count);
HETERO_API int hetero_dgemm_batched(hetero_context* context, int layout, int op_a, int op_b, int64_t m,
                                    int64_t n, int64_t k, double alpha, const double* a, int64_t lda,
                                    int64_t stride_a, const double* b, int64_t ldb, int64_t stride_b,
                                    double beta, double* c, int64_t ldc, int64_t stride_c, int64_t count);
HETERO_API int hetero_cgemm_batched(hetero_context* context, int layout, int op_a, int op_b, int64_t m,
                                    int64_t n, int64_t k, const void* alpha, const void* a, int64_t lda,
                                    int64_t stride_a, const void* b, int64_t ldb, int64_t stride_b,
                                    const void* beta, void* c, int64_t ldc, int64_t stride_c, int64_t count);
HETERO_API int hetero_zgemm_batched(hetero_context* context, int layout, int op_a, int op_b, int64_t m,
                                    int64_t n, int64_t k, const void* alpha, const void* a, int64_t lda,
                                    int64_t stride_a, const void* b, int64_t ldb, int64_t stride_b,
                                    const void* beta, void* c, int64_t ldc, int64_t stride_c, int64_t count);

/* Host memory that the context's GPU reads without staging; plain memory when there is no GPU.
 * It stays valid until hetero_free, even after the context is destroyed. */
HETERO_API int hetero_alloc(hetero_context* context, size_t bytes, void** out);

/* Accepts null. */
HETERO_API void hetero_free(void* memory);

/* Why this thread's last call failed, or "". Valid until the thread's next call. */
HETERO_API const char* hetero_last_error(void);

/* This thread's last multiply as JSON, or "null" if there was none or it failed. Valid until the
 * thread's next call. */
HETERO_API const char* hetero_last_report(void);

HETERO_API const char* hetero_version(void);

#ifdef __cplusplus
}
#endif

#endif
