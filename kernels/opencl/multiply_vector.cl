// C = A * B on a CPU device. A and B are packed in slivers; C is column-major.
//
// One work-item computes BLOCK_M x BLOCK_N of C, with no local memory and no barrier. It takes k in runs
// of RUN, so that its slivers of A stay in the L2 cache and a sliver of B in L1, and keeps
// SLIVER_M x SLIVER_N sums in registers, as vectors of LANES:
//
//                b0   b1   ...      one broadcast for each column and term of k
//     a[0]      sum  sum   ...
//     a[1]      sum  sum   ...      SLIVER_M / LANES vector loads for each term of k

typedef JOIN(REAL, LANES) Vector;

#define VECTORS (SLIVER_M / LANES)

// Otherwise Clang splits each 512-bit vector in two, which halves the speed.
#ifdef __clang__
#define WHOLE_VECTORS __attribute__((min_vector_width(512)))
#else
#define WHOLE_VECTORS
#endif

WHOLE_VECTORS void multiply_slivers(global const Vector* a, global const REAL* b, uint depth, global REAL* c,
                                    uint ldc, bool accumulate) {
  Vector sum[SLIVER_N][VECTORS];
  UNROLLED for (int j = 0; j < SLIVER_N; ++j) {
    UNROLLED for (int i = 0; i < VECTORS; ++i) sum[j][i] = 0;
  }
  for (uint p = 0; p < depth; p += DEPTH) {
    UNROLLED for (int term = 0; term < DEPTH; ++term, a += VECTORS, b += SLIVER_N) {
      UNROLLED for (int j = 0; j < SLIVER_N; ++j) {
        UNROLLED for (int i = 0; i < VECTORS; ++i) sum[j][i] += a[i] * b[j];
      }
    }
  }
  UNROLLED for (int j = 0; j < SLIVER_N; ++j) {
    global Vector* to = (global Vector*)(c + (ulong)j * ldc);
    UNROLLED for (int i = 0; i < VECTORS; ++i) to[i] = accumulate ? to[i] + sum[j][i] : sum[j][i];
  }
}

kernel WHOLE_VECTORS __attribute__((reqd_work_group_size(1, 1, 1))) void multiply(
    global const REAL* restrict packed_a, ulong a_offset, global const REAL* restrict packed_b, ulong b_offset,
    uint depth, global REAL* restrict c, uint ldc, uint accumulate GATE_PARAMETER) {
  RETURN_IF_GATE_IS_SHUT;
  const ulong row = get_global_id(0) * BLOCK_M;
  const ulong col = get_global_id(1) * BLOCK_N;
  for (uint p = 0; p < depth; p += RUN) {
    for (ulong j = col; j < col + BLOCK_N; j += SLIVER_N) {
      for (ulong i = row; i < row + BLOCK_M; i += SLIVER_M) {
        multiply_slivers((global const Vector*)(packed_a + a_offset + i * depth + p * SLIVER_M),
                         packed_b + b_offset + j * depth + p * SLIVER_N, min((uint)RUN, depth - p),
                         c + i + j * ldc, ldc, accumulate || p > 0);
      }
    }
  }
}
