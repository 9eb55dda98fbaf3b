/* Linked with the installed drop-in BLAS and no other, so that its engine must be found. */
#include <stdio.h>

void dgemm_(const char* op_a, const char* op_b, const int* m, const int* n, const int* k, const double* alpha,
            const double* a, const int* lda, const double* b, const int* ldb, const double* beta, double* c,
            const int* ldc);

int main(void) {
  const int two = 2;
  const double alpha = 1, beta = 0, a[4] = {1, 3, 2, 4};
  double c[4];
  dgemm_("N", "N", &two, &two, &two, &alpha, a, &two, a, &two, &beta, c, &two);
  printf("C = [%g %g; %g %g]\n", c[0], c[2], c[1], c[3]);
  return 0;
}
