// C = A * B on NVIDIA's matrix units, through ptx.cl. A and B are packed; C is column-major.
//
// A work-group computes BLOCK_M x BLOCK_N of C, and each of its warps WARP_M x WARP_N, in registers.
// The operands come as fragments of 16 (outer) x 8 (words of k), in the order in which `mma` wants them, so global
// and local memory are both read straight through. Lane 4g + t holds four values of each fragment:
//
//     value        0            1             2             3
//     A (row, k)   2g, t        2g+1, t       2g, t+4       2g+1, t+4
//     B (col, k)   g, t         g, t+4        g+8, t        g+8, t+4
//     C (row, col) 2g, 2t       2g, 2t+1      2g+1, 2t      2g+1, 2t+1       of a 16 x 8 block
//
//     global --cp.async--> STAGES slots of local memory, each DEPTH deep --> two sets of registers --> mma
//
// That order is the same for every kind of word. Under emulation the third dimension counts planes, whose sums
// are stored through result_of().

#if WORD_BYTES == 4
typedef JOIN(PACKED, 4) Vector;
#define VECTORS_PER_LANE 1
#else
typedef JOIN(PACKED, 2) Vector;
#define VECTORS_PER_LANE 2
#endif
typedef JOIN(PACKED, 4) Fragment;

#ifndef PLANES
#define PLANES 1
#define RESULT REAL
#define result_of(sum, plane) (REAL)(sum)
#endif
typedef JOIN(RESULT, 2) Pair;

#define THREADS (BLOCK_M / WARP_M * BLOCK_N / WARP_N * 32)
#define TERMS (DEPTH / 8)
#define FRAGMENT (32 * VECTORS_PER_LANE)
#define STAGE_A (TERMS * BLOCK_M / 16 * FRAGMENT)
#define STAGE_B (TERMS * BLOCK_N / 16 * FRAGMENT)

#if WORD_F64
typedef double Register;
#else
typedef uint Register;
#endif

// 16 x 8 sums over 8 words, with the largest instruction that the chip has.
inline void mma(SUM* c, Register a0, Register a1, Register a2, Register a3, Register b0, Register b1) {
#if CAPABILITY >= (WORD_F64 ? 90 : 80)
  mma_16x8(c, a0, a1, a2, a3, b0, b1);
#elif WORD_F64 || WORD_INT8
  mma_8x4(c, a0, b0);
  mma_8x4(c + 2, a1, b0);
  mma_8x4(c, a2, b1);
  mma_8x4(c + 2, a3, b1);
#else
  mma_16x4(c, a0, a1, b0);
  mma_16x4(c, a2, a3, b1);
#endif
}

inline void add_product(SUM* c, Fragment a, PACKED b0, PACKED b1) {
#if WORD_F16_PAIRS
  // The units round towards zero. So they get the small products first, and never the running sums.
  float part[4] = {0, 0, 0, 0};
  mma(part, a.x >> 32, a.y >> 32, a.z >> 32, a.w >> 32, b0, b1);
  mma(part, a.x, a.y, a.z, a.w, b0 >> 32, b1 >> 32);
  mma(part, a.x, a.y, a.z, a.w, b0, b1);
  UNROLLED for (int v = 0; v < 4; ++v) c[v] += part[v];
#elif WORD_TF32
  mma(c, as_uint(a.x), as_uint(a.y), as_uint(a.z), as_uint(a.w), as_uint(b0), as_uint(b1));
#else
  mma(c, a.x, a.y, a.z, a.w, b0, b1);
#endif
}

#if CAPABILITY < 80
#define start_copy(to, from) (*(to) = *(from))
#define end_stage()
#define await_copies()
#endif

// Starts the copy of one stage. Past the end it copies nothing, but still counts as a stage.
inline void fetch_stage(local Vector* slot, global const Vector* a, global const Vector* b, int stage, int stages) {
  const int thread = get_local_id(0);
  if (stage < stages) {
    UNROLLED for (int i = 0; i < STAGE_A; i += THREADS) start_copy(slot + thread + i, a + stage * STAGE_A + i);
    UNROLLED for (int i = 0; i < STAGE_B; i += THREADS) {
      start_copy(slot + thread + STAGE_A + i, b + stage * STAGE_B + i);
    }
  }
  end_stage();
}

inline void await_oldest_stage(void) {
  await_copies();
  barrier(CLK_LOCAL_MEM_FENCE);
}

inline Fragment read_fragment(local const Vector* from) {
#if VECTORS_PER_LANE == 1
  return from[0];
#elif WORD_F16_PAIRS
  // The highs lie apart from the lows, since `mma` wants each kind in neighbouring registers.
  return upsample(as_uint4(from[32]), as_uint4(from[0]));
#else
  return (Fragment)(from[0], from[32]);
#endif
}

inline void read_term(Fragment* a, Fragment* b, local const Vector* warp_a, local const Vector* warp_b, int term) {
  UNROLLED for (int i = 0; i < WARP_M / 16; ++i) a[i] = read_fragment(warp_a + (term * BLOCK_M / 16 + i) * FRAGMENT);
  UNROLLED for (int j = 0; j < WARP_N / 16; ++j) b[j] = read_fragment(warp_b + (term * BLOCK_N / 16 + j) * FRAGMENT);
}

kernel __attribute__((reqd_work_group_size(THREADS, 1, 1))) void multiply(
    global const PACKED* restrict packed_a, ulong a_offset, global const PACKED* restrict packed_b, ulong b_offset,
    uint depth, global RESULT* restrict c, uint ldc, uint accumulate GATE_PARAMETER) {
  local Vector slots[STAGES * (STAGE_A + STAGE_B)];
  RETURN_IF_GATE_IS_SHUT;
  const uint plane = PLANES == 1 ? 0 : get_group_id(2);
  const int lane = get_local_id(0) % 32;
  const int warp_row = get_local_id(0) / 32 % (BLOCK_M / WARP_M) * WARP_M;
  const int warp_col = get_local_id(0) / 32 / (BLOCK_M / WARP_M) * WARP_N;

  // Groups run in bands of 16 rows of blocks, so that those on the chip together share operands in L2.
  const uint group = get_group_id(0) + get_group_id(1) * get_num_groups(0);
  const uint band = group / (16 * get_num_groups(1)) * 16;
  const uint band_rows = min(16u, (uint)get_num_groups(0) - band);
  const uint in_band = group - band * get_num_groups(1);
  const ulong row = (band + in_band % band_rows) * BLOCK_M;
  const ulong col = in_band / band_rows * BLOCK_N;

  global const Vector* a =
      (global const Vector*)(packed_a + a_offset + (row * PLANES + plane * BLOCK_M) * depth) + get_local_id(0);
  global const Vector* b =
      (global const Vector*)(packed_b + b_offset + (col * PLANES + plane * BLOCK_N) * depth) + get_local_id(0);
  local const Vector* warp_a = slots + warp_row / 16 * FRAGMENT + lane;
  local const Vector* warp_b = slots + STAGE_A + warp_col / 16 * FRAGMENT + lane;
  const int stages = depth / DEPTH;

  SUM sum[WARP_M / 16][WARP_N / 8][4] = {};
  Fragment left[2][WARP_M / 16];
  Fragment right[2][WARP_N / 16];
  UNROLLED for (int s = 0; s < STAGES - 1; ++s) fetch_stage(slots + s * (STAGE_A + STAGE_B), a, b, s, stages);
  await_oldest_stage();
  read_term(left[0], right[0], warp_a, warp_b, 0);

  int slot = 0;
  int free_slot = (STAGES - 1) * (STAGE_A + STAGE_B);
  for (int stage = 0; stage < stages; ++stage) {
    UNROLLED for (int term = 0; term < TERMS; ++term) {
      if (term == TERMS - 1) {
        await_oldest_stage();
        free_slot = slot;
        slot = slot == (STAGES - 1) * (STAGE_A + STAGE_B) ? 0 : slot + STAGE_A + STAGE_B;
      }
      read_term(left[(term + 1) % 2], right[(term + 1) % 2], warp_a + slot, warp_b + slot, (term + 1) % TERMS);
      if (term == 0) fetch_stage(slots + free_slot, a, b, stage + STAGES - 1, stages);
      UNROLLED for (int i = 0; i < WARP_M / 16; ++i) {
        UNROLLED for (int j = 0; j < WARP_N / 16; ++j) {
          add_product(sum[i][2 * j], left[term % 2][i], right[term % 2][j].x, right[term % 2][j].y);
          add_product(sum[i][2 * j + 1], left[term % 2][i], right[term % 2][j].z, right[term % 2][j].w);
        }
      }
    }
  }

  c += row + warp_row + lane / 4 * 2 + (plane * get_num_groups(1) * BLOCK_N + col + warp_col + lane % 4 * 2) * ldc;
  UNROLLED for (int j = 0; j < WARP_N / 8; ++j) {
    UNROLLED for (int t = 0; t < 2; ++t) {
      global Pair* to = (global Pair*)(c + (ulong)(j * 8 + t) * ldc);
      Pair before[WARP_M / 16];
      UNROLLED for (int i = 0; i < WARP_M / 16; ++i) before[i] = accumulate ? to[i * 8] : (Pair)(0);
      UNROLLED for (int i = 0; i < WARP_M / 16; ++i) {
        to[i * 8] = (Pair)(result_of(sum[i][j][t] + before[i].x, plane), result_of(sum[i][j][t + 2] + before[i].y, plane));
      }
    }
  }
}
