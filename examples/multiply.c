/* Multiplies two matrices through the C interface, whose arguments are those of CBLAS. */
#include <hetero/hetero.h>
#include <stdio.h>

int main(void) {
  const double a[2 * 3] = {1, 2, 3, 4, 5, 6};
  const double b[3 * 2] = {7, 8, 9, 10, 11, 12};
  double c[2 * 2];

  hetero_context* context = NULL;
  int status = hetero_context_create(NULL, &context);
  if (status == HETERO_SUCCESS) {
    status = hetero_dgemm(context, HETERO_ROW_MAJOR, HETERO_NO_TRANS, HETERO_NO_TRANS, 2, 2, 3, 1.0, a, 3, b,
                          2, 0.0, c, 2);
  }
  if (status == HETERO_SUCCESS) {
    printf("C = [%g %g; %g %g]\n%s\n", c[0], c[1], c[2], c[3], hetero_last_report());
  } else {
    fprintf(stderr, "%s\n", hetero_last_error());
  }
  hetero_context_destroy(context);
  return status;
}
