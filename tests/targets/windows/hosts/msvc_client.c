/* Compiled for Microsoft's ABI and linked against the zip. Prints the report of a split product.
   Microsoft's headers and start-up code are not to be had, so it declares the little that it needs of them.
 */
#include <hetero/hetero.h>

int puts(const char* text);
void exit(int status);
int _fltused;

enum { size = 300 };
static double a[size * size], b[size * size], c[size * size];

static int is_right(void) {
  for (int row = 0; row < size; ++row) {
    for (int col = 0; col < size; ++col) {
      double sum = 0;
      for (int k = 0; k < size; ++k) sum += a[row * size + k] * b[k * size + col];
      if (c[row * size + col] != 2 * sum + 3) return 0;
    }
  }
  return 1;
}

void start(void) {
  for (int i = 0; i < size * size; ++i) {
    a[i] = i % 7;
    b[i] = i % 11;
    c[i] = 1;
  }
  hetero_context* context = NULL;
  if (hetero_context_create(NULL, &context) != HETERO_SUCCESS ||
      hetero_dgemm(context, HETERO_ROW_MAJOR, HETERO_NO_TRANS, HETERO_NO_TRANS, size, size, size, 2, a, size,
                   b, size, 3, c, size) != HETERO_SUCCESS) {
    puts(hetero_last_error());
    exit(2);
  }
  puts(hetero_last_report());
  exit(!is_right()); /* with the context's workers alive */
}
