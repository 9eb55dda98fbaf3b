// C = A * B on NVIDIA's matrix units, through inline PTX. A and B are packed; C is column-major.
//
// A work-group computes BLOCK_M x BLOCK_N of C, and each of its warps WARP_M x WARP_N, in registers.
// The operands come as fragments of 16 (outer) x 8 (k), in the order in which `mma` wants them, so global
// and local memory are both read straight through. Lane 4g + t holds four values of each fragment:
//
//     value        0            1             2             3
//     A (row, k)   2g, t        2g+1, t       2g, t+4       2g+1, t+4
//     B (col, k)   g, t         g, t+4        g+8, t        g+8, t+4
//     C (row, col) 2g, 2t       2g, 2t+1      2g+1, 2t      2g+1, 2t+1       of a 16 x 8 block
//
//     global --cp.async--> STAGES slots of local memory, each DEPTH deep --> two sets of registers --> mma
//
// PACKED is double, also for strict single precision, or float holding tf32. SMALL_MMA is for compute
// capability 8.x, which has only the 8 x 8 x 4 instruction for double.

#if USES_FP64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif

#define JOIN_NOW(a, b) a##b
#define JOIN(a, b) JOIN_NOW(a, b)
#define UNROLLED _Pragma("unroll")

#if TF32
typedef float4 Vector;
#define VECTORS_PER_LANE 1
#else
typedef double2 Vector;
#define VECTORS_PER_LANE 2
#endif
typedef JOIN(PACKED, 4) Fragment;
typedef JOIN(REAL, 2) Pair;

#define THREADS (BLOCK_M / WARP_M * BLOCK_N / WARP_N * 32)
#define STEPS (DEPTH / 8)
#define FRAGMENT (32 * VECTORS_PER_LANE)
#define STAGE_A (STEPS * BLOCK_M / 16 * FRAGMENT)
#define STAGE_B (STEPS * BLOCK_N / 16 * FRAGMENT)

inline void mma(PACKED* c, Fragment a, PACKED b0, PACKED b1) {
#if TF32
  asm("mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
      : "+f"(c[0]), "+f"(c[1]), "+f"(c[2]), "+f"(c[3])
      : "r"(as_uint(a.x)), "r"(as_uint(a.y)), "r"(as_uint(a.z)), "r"(as_uint(a.w)), "r"(as_uint(b0)),
        "r"(as_uint(b1)));
#elif SMALL_MMA
  UNROLLED for (int v = 0; v < 4; ++v) {
    asm("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0,%1}, {%2}, {%3}, {%0,%1};"
        : "+d"(c[v % 2 * 2]), "+d"(c[v % 2 * 2 + 1])
        : "d"(v == 0 ? a.x : v == 1 ? a.y : v == 2 ? a.z : a.w), "d"(v < 2 ? b0 : b1));
  }
#else
  asm("mma.sync.aligned.m16n8k8.row.col.f64.f64.f64.f64 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
      : "+d"(c[0]), "+d"(c[1]), "+d"(c[2]), "+d"(c[3])
      : "d"(a.x), "d"(a.y), "d"(a.z), "d"(a.w), "d"(b0), "d"(b1));
#endif
}

inline void copy_async(local Vector* to, global const Vector* from) {
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"((uint)(ulong)to), "l"((ulong)from) : "memory");
}

// Starts the copy of one stage. Past the end it copies nothing, but still counts as a stage.
inline void fetch_stage(local Vector* slot, global const Vector* a, global const Vector* b, int stage, int stages) {
  const int thread = get_local_id(0);
  if (stage < stages) {
    UNROLLED for (int i = 0; i < STAGE_A; i += THREADS) copy_async(slot + thread + i, a + stage * STAGE_A + i);
    UNROLLED for (int i = 0; i < STAGE_B; i += THREADS) {
      copy_async(slot + thread + STAGE_A + i, b + stage * STAGE_B + i);
    }
  }
  asm volatile("cp.async.commit_group;");
}

inline void await_oldest_stage(void) {
  asm volatile("cp.async.wait_group %0;" ::"n"(STAGES - 2) : "memory");
  barrier(CLK_LOCAL_MEM_FENCE);
}

inline Fragment read_fragment(local const Vector* from) {
#if TF32
  return from[0];
#else
  return (Fragment)(from[0], from[32]);
#endif
}

inline void read_step(Fragment* a, Fragment* b, local const Vector* warp_a, local const Vector* warp_b, int step) {
  UNROLLED for (int i = 0; i < WARP_M / 16; ++i) a[i] = read_fragment(warp_a + (step * BLOCK_M / 16 + i) * FRAGMENT);
  UNROLLED for (int j = 0; j < WARP_N / 16; ++j) b[j] = read_fragment(warp_b + (step * BLOCK_N / 16 + j) * FRAGMENT);
}

kernel __attribute__((reqd_work_group_size(THREADS, 1, 1))) void multiply(
    global const PACKED* restrict packed_a, ulong a_offset, global const PACKED* restrict packed_b, ulong b_offset,
    uint depth, global REAL* restrict c, uint ldc, uint accumulate) {
  local Vector slots[STAGES * (STAGE_A + STAGE_B)];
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

  global const Vector* a = (global const Vector*)(packed_a + a_offset + row * depth) + get_local_id(0);
  global const Vector* b = (global const Vector*)(packed_b + b_offset + col * depth) + get_local_id(0);
  local const Vector* warp_a = slots + warp_row / 16 * FRAGMENT + lane;
  local const Vector* warp_b = slots + STAGE_A + warp_col / 16 * FRAGMENT + lane;
  const int stages = depth / DEPTH;

  PACKED sum[WARP_M / 16][WARP_N / 8][4] = {};
  Fragment left[2][WARP_M / 16];
  Fragment right[2][WARP_N / 16];
  UNROLLED for (int s = 0; s < STAGES - 1; ++s) fetch_stage(slots + s * (STAGE_A + STAGE_B), a, b, s, stages);
  await_oldest_stage();
  read_step(left[0], right[0], warp_a, warp_b, 0);

  int slot = 0;
  int free_slot = (STAGES - 1) * (STAGE_A + STAGE_B);
  for (int stage = 0; stage < stages; ++stage) {
    UNROLLED for (int step = 0; step < STEPS; ++step) {
      if (step == STEPS - 1) {
        await_oldest_stage();
        free_slot = slot;
        slot = slot == (STAGES - 1) * (STAGE_A + STAGE_B) ? 0 : slot + STAGE_A + STAGE_B;
      }
      read_step(left[(step + 1) % 2], right[(step + 1) % 2], warp_a + slot, warp_b + slot, (step + 1) % STEPS);
      if (step == 0) fetch_stage(slots + free_slot, a, b, stage + STAGES - 1, stages);
      UNROLLED for (int i = 0; i < WARP_M / 16; ++i) {
        UNROLLED for (int j = 0; j < WARP_N / 16; ++j) {
          mma(sum[i][2 * j], left[step % 2][i], right[step % 2][j].x, right[step % 2][j].y);
          mma(sum[i][2 * j + 1], left[step % 2][i], right[step % 2][j].z, right[step % 2][j].w);
        }
      }
    }
  }

  c += row + warp_row + lane / 4 * 2 + (col + warp_col + lane % 4 * 2) * ldc;
  UNROLLED for (int j = 0; j < WARP_N / 8; ++j) {
    UNROLLED for (int t = 0; t < 2; ++t) {
      global Pair* to = (global Pair*)(c + (ulong)(j * 8 + t) * ldc);
      Pair before[WARP_M / 16];
      UNROLLED for (int i = 0; i < WARP_M / 16; ++i) before[i] = accumulate ? to[i * 8] : (Pair)(0);
      UNROLLED for (int i = 0; i < WARP_M / 16; ++i) {
        to[i * 8] = (Pair)((REAL)(sum[i][j][t] + before[i].x), (REAL)(sum[i][j][t + 2] + before[i].y));
      }
    }
  }
}
