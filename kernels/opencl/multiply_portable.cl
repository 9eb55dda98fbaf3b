// C = A * B on any GPU, in OpenCL C 1.2. A and B are packed in slivers one block wide; C is column-major.
//
// A work-group of GROUP_M x GROUP_N items computes BLOCK_M x BLOCK_N of C. An item keeps its sums in
// registers, as vectors of LANES that are interleaved with its neighbours', so local memory is read
// without conflicts:
//
//     rows of the block:   | item 0 | item 1 | ... | item GROUP_M-1 | item 0 | item 1 | ...
//
// DEPTH terms of k stand in local memory while the next DEPTH travel from global memory through registers
// to a second slot, so each stage needs one barrier.

typedef JOIN(REAL, LANES) Vector;

#define THREADS (GROUP_M * GROUP_N)
#define TERM_A (BLOCK_M / LANES)
#define TERM_B (BLOCK_N / LANES)
#define ITEM_M (TERM_A / GROUP_M)
#define ITEM_N (TERM_B / GROUP_N)
// The vectors that each item carries for one stage; the parameters make these whole numbers.
#define CARRIED_A (DEPTH * TERM_A / THREADS)
#define CARRIED_B (DEPTH * TERM_B / THREADS)

kernel __attribute__((reqd_work_group_size(THREADS, 1, 1))) void multiply(
    global const REAL* restrict packed_a, ulong a_offset, global const REAL* restrict packed_b, ulong b_offset,
    uint depth, global REAL* restrict c, uint ldc, uint accumulate GATE_PARAMETER) {
  local Vector slot_a[2][DEPTH * TERM_A];
  local Vector slot_b[2][DEPTH * TERM_B];
  RETURN_IF_GATE_IS_SHUT;
  const int thread = get_local_id(0);
  // 32 neighbours cover 8 x 4 items, which reads less local memory than 16 x 2 would.
  const int across = GROUP_M < 8 ? GROUP_M : 8;
  const int item_row = thread % across + thread / (across * GROUP_N) * across;
  const int item_col = thread / across % GROUP_N;
  const ulong row = get_group_id(0) * BLOCK_M;
  const ulong col = get_group_id(1) * BLOCK_N;
  global const Vector* a = (global const Vector*)(packed_a + a_offset + row * depth) + thread;
  global const Vector* b = (global const Vector*)(packed_b + b_offset + col * depth) + thread;

  Vector sum[ITEM_N * LANES][ITEM_M];
  UNROLLED for (int j = 0; j < ITEM_N * LANES; ++j) {
    UNROLLED for (int i = 0; i < ITEM_M; ++i) sum[j][i] = 0;
  }
  Vector carried_a[CARRIED_A];
  Vector carried_b[CARRIED_B];
  UNROLLED for (int i = 0; i < CARRIED_A; ++i) carried_a[i] = a[i * THREADS];
  UNROLLED for (int i = 0; i < CARRIED_B; ++i) carried_b[i] = b[i * THREADS];

  for (uint left = depth, slot = 0; left > 0; left -= DEPTH, slot ^= 1) {
    UNROLLED for (int i = 0; i < CARRIED_A; ++i) slot_a[slot][thread + i * THREADS] = carried_a[i];
    UNROLLED for (int i = 0; i < CARRIED_B; ++i) slot_b[slot][thread + i * THREADS] = carried_b[i];
    barrier(CLK_LOCAL_MEM_FENCE);
    // The last stage is read twice, which is cheaper than a branch.
    a += left > DEPTH ? DEPTH * TERM_A : 0;
    b += left > DEPTH ? DEPTH * TERM_B : 0;
    UNROLLED for (int i = 0; i < CARRIED_A; ++i) carried_a[i] = a[i * THREADS];
    UNROLLED for (int i = 0; i < CARRIED_B; ++i) carried_b[i] = b[i * THREADS];

    UNROLLED for (int p = 0; p < DEPTH; ++p) {
      Vector column[ITEM_M];
      UNROLLED for (int i = 0; i < ITEM_M; ++i) column[i] = slot_a[slot][p * TERM_A + i * GROUP_M + item_row];
      UNROLLED for (int j = 0; j < ITEM_N; ++j) {
        const Vector factors = slot_b[slot][p * TERM_B + j * GROUP_N + item_col];
        UNROLLED for (int i = 0; i < ITEM_M; ++i) {
          sum[j * LANES][i] += column[i] * factors.s0;
          sum[j * LANES + 1][i] += column[i] * factors.s1;
#if LANES == 4
          sum[j * LANES + 2][i] += column[i] * factors.s2;
          sum[j * LANES + 3][i] += column[i] * factors.s3;
#endif
        }
      }
    }
  }

  UNROLLED for (int j = 0; j < ITEM_N * LANES; ++j) {
    const ulong own_col = col + (j / LANES * GROUP_N + item_col) * LANES + j % LANES;
    global Vector* to = (global Vector*)(c + row + own_col * ldc) + item_row;
    UNROLLED for (int i = 0; i < ITEM_M; ++i) {
      to[i * GROUP_M] = accumulate ? to[i * GROUP_M] + sum[j][i] : sum[j][i];
    }
  }
}
