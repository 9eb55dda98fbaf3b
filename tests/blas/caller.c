// A library that calls BLAS and LAPACK by their plain names. Compile it with -DINTEGER=int or -DINTEGER=long.
#include <stdlib.h>

typedef INTEGER Int;

void dgesv_(const Int* n, const Int* sides, double* a, const Int* lda, Int* pivots, double* b, const Int* ldb,
            Int* info);
void dgemm_(const char* op_a, const char* op_b, const Int* m, const Int* n, const Int* k, const double* alpha,
            const double* a, const Int* lda, const double* b, const Int* ldb, const double* beta, double* c,
            const Int* ldc);
void cblas_dgemm(int layout, int op_a, int op_b, Int m, Int n, Int k, double alpha, const double* a, Int lda,
                 const double* b, Int ldb, double beta, double* c, Int ldc);

// A reverses the order of the rows and doubles them. Returns the number of wrong results.
int count_mistakes(int order) {
  const Int n = order;
  // A neighbour that is not zero shows an integer that is read too wide.
  const Int size[] = {n, -1};
  const double one = 1;
  double* a = calloc(3 * n * n, sizeof(double));
  double* x = a + n * n;
  double* b = x + n * n;
  Int* pivots = malloc((n + 1) * sizeof(Int));
  Int info[] = {-1, -1};
  for (Int i = 0; i < n; ++i) a[n - 1 - i + i * n] = 2;
  for (Int i = 0; i < n * n; ++i) x[i] = (double)(i % 7);
  for (Int i = 0; i <= n; ++i) pivots[i] = -1;

  dgemm_("N", "N", size, size, size, &one, a, size, x, size, &one, b, size);
  cblas_dgemm(102, 111, 111, n, n, n, 1, a, n, x, n, 1, b, n);
  dgesv_(size, size, a, size, pivots, b, size, info);

  int mistakes = (info[0] != 0) + (info[1] != -1) + (pivots[n] != -1);
  for (Int i = 0; i < n; ++i) mistakes += pivots[i] != (i < n / 2 ? n - i : i + 1);
  for (Int i = 0; i < n * n; ++i) mistakes += b[i] != 2 * x[i];
  free(pivots);
  free(a);
  return mistakes;
}
