/* Usage: plug_in LIBHETERO
   Loads the library, multiplies and unloads it, 100 times. This program links with none of what it needs. */
#include <dlfcn.h>
#include <hetero/hetero.h>
#include <stdio.h>
#include <string.h>

enum { size = 200 };
static double ones[size * size];
static double c[size * size];

#define FIND(name)             \
  __typeof__(&(name)) name##_; \
  *(void**)&name##_ = dlsym(library, #name)

static int multiplies(void* library, int with_device) {
  FIND(hetero_context_create);
  FIND(hetero_context_destroy);
  FIND(hetero_dgemm);
  FIND(hetero_last_report);
  hetero_context* context = NULL;
  if (hetero_context_create_(with_device ? "cache=off devices=0 split=1 timeout=3600" : "cache=off threads=2",
                             &context) != 0)
    return 0;
  for (int i = 0; i < size * size; ++i) ones[i] = c[i] = 1;
  int right = hetero_dgemm_(context, HETERO_COL_MAJOR, HETERO_NO_TRANS, HETERO_NO_TRANS, size, size, size, 1,
                            ones, size, ones, size, 2, c, size) == 0;
  for (int i = 0; i < size * size; ++i) right &= c[i] == size + 2;
  /* A worker that got nothing has no kernel. */
  right &= (strstr(hetero_last_report_(), "\"vector\"") != NULL) == with_device;
  hetero_context_destroy_(context);
  return right;
}

int main(int argc, char** argv) {
  for (int round = 0; round < 100; ++round) {
    void* library = argc == 2 ? dlopen(argv[1], RTLD_NOW) : NULL;
    if (library == NULL || !multiplies(library, round % 25 == 24) || dlclose(library) != 0) {
      printf("round %d failed\n", round);
      return 1;
    }
  }
  return 0;
}
