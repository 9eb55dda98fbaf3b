/* A plain ScaLAPACK program that knows nothing of libhetero: C = A * B over all ranks, checked and timed.
 *   mpicc pdgemm.c -o pdgemm -lscalapack-openmpi
 *   mpirun -np 2 -x LD_PRELOAD=libhetero_blas.so -x HETERO_OPTIONS=log=summary ./pdgemm 4000 */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

/* ScaLAPACK installs no header. */
void Cblacs_get(int context, int what, int* value);
void Cblacs_gridinit(int* grid, const char* order, int rows, int cols);
void Cblacs_gridinfo(int grid, int* rows, int* cols, int* my_row, int* my_col);
void Cblacs_gridexit(int grid);
int numroc_(const int* n, const int* block, const int* process, const int* first, const int* processes);
void descinit_(int* descriptor, const int* m, const int* n, const int* row_block, const int* col_block,
               const int* first_row, const int* first_col, const int* grid, const int* ld, int* info);
void pdgemm_(const char* op_a, const char* op_b, const int* m, const int* n, const int* k,
             const double* alpha, const double* a, const int* ia, const int* ja, const int* layout_a,
             const double* b, const int* ib, const int* jb, const int* layout_b, const double* beta,
             double* c, const int* ic, const int* jc, const int* layout_c);

static const int block = 128;

static long global_index(long local, int process, int processes) {
  return (local / block * processes + process) * block + local % block;
}

/* With A(i, p) = i + p and B(p, j) = p - j, every sum is a whole number with a closed form. */
static double expected(double i, double j, double n) {
  return (n - 1) * n * (2 * n - 1) / 6 + (i - j) * (n - 1) * n / 2 - i * j * n;
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  const int n = argc > 1 ? atoi(argv[1]) : 2000;
  if (n < 1 || n > 100000) { /* beyond that, the sums are no longer exact */
    fputs("usage: pdgemm [N], with N from 1 to 100000\n", stderr);
    MPI_Abort(MPI_COMM_WORLD, 2);
  }

  int ranks, shape[2] = {0, 0}, grid, my_row, my_col;
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  MPI_Dims_create(ranks, 2, shape);
  Cblacs_get(-1, 0, &grid);
  Cblacs_gridinit(&grid, "Row", shape[0], shape[1]);
  Cblacs_gridinfo(grid, &shape[0], &shape[1], &my_row, &my_col);

  const int zero = 0, one = 1;
  const int rows = numroc_(&n, &block, &my_row, &zero, &shape[0]);
  const int cols = numroc_(&n, &block, &my_col, &zero, &shape[1]);
  const int ld = rows > 0 ? rows : 1;
  int layout[9], info;
  descinit_(layout, &n, &n, &block, &block, &zero, &zero, &grid, &ld, &info);

  const size_t count = (size_t)rows * cols;
  double* a = calloc(3 * count + 1, sizeof(double));
  if (a == NULL) {
    fputs("pdgemm: out of memory\n", stderr);
    return MPI_Abort(MPI_COMM_WORLD, 1);
  }
  double* b = a + count;
  double* c = b + count;
  for (long col = 0; col < cols; ++col) {
    for (long row = 0; row < rows; ++row) {
      const long i = global_index(row, my_row, shape[0]), j = global_index(col, my_col, shape[1]);
      a[row + col * ld] = (double)(i + j);
      b[row + col * ld] = (double)(i - j);
    }
  }

  const double alpha = 1, beta = 0;
  MPI_Barrier(MPI_COMM_WORLD);
  const double start = MPI_Wtime();
  pdgemm_("N", "N", &n, &n, &n, &alpha, a, &one, &one, layout, b, &one, &one, layout, &beta, c, &one, &one,
          layout);
  MPI_Barrier(MPI_COMM_WORLD);
  const double seconds = MPI_Wtime() - start;

  long wrong = 0;
  for (long col = 0; col < cols; ++col) {
    for (long row = 0; row < rows; ++row) {
      const long i = global_index(row, my_row, shape[0]), j = global_index(col, my_col, shape[1]);
      wrong += c[row + col * ld] != expected((double)i, (double)j, n);
    }
  }
  MPI_Allreduce(MPI_IN_PLACE, &wrong, 1, MPI_LONG, MPI_SUM, MPI_COMM_WORLD);
  if (my_row == 0 && my_col == 0) {
    printf("n = %d on %d x %d ranks: %.3f s, %.1f GFLOP/s, %ld wrong elements\n", n, shape[0], shape[1],
           seconds, 2e-9 * n * n * n / seconds, wrong);
  }
  free(a);
  Cblacs_gridexit(grid);
  MPI_Finalize();
  return wrong != 0;
}
