// The instructions of NVIDIA's that the matrix-unit kernel uses: one function for each, where the chip has it.
//
// The 32 lanes of a warp run an `mma` together. Lane 4g + t holds these parts of its matrices:
//
//     a0, a1   word t of rows g and g + 8       b0   word t of column g
//     a2, a3   word t + 4 of those rows         b1   word t + 4 of it
//     c        columns 2t and 2t + 1 of row g, and then of row g + 8
//
// A name gives the rows of A, and the words of each.

#if WORD_F64 && CAPABILITY >= 90
inline void mma_16x8(double* c, double a0, double a1, double a2, double a3, double b0, double b1) {
  asm("mma.sync.aligned.m16n8k8.row.col.f64.f64.f64.f64 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
      : "+d"(c[0]), "+d"(c[1]), "+d"(c[2]), "+d"(c[3])
      : "d"(a0), "d"(a1), "d"(a2), "d"(a3), "d"(b0), "d"(b1));
}
#elif WORD_F64
inline void mma_8x4(double* c, double a0, double b0) {
  asm("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0,%1}, {%2}, {%3}, {%0,%1};"
      : "+d"(c[0]), "+d"(c[1])
      : "d"(a0), "d"(b0));
}
#elif WORD_INT8 && CAPABILITY >= 80
inline void mma_16x8(int* c, uint a0, uint a1, uint a2, uint a3, uint b0, uint b1) {
  asm("mma.sync.aligned.m16n8k32.row.col.s32.s8.s8.s32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
      : "+r"(c[0]), "+r"(c[1]), "+r"(c[2]), "+r"(c[3])
      : "r"(a0), "r"(a1), "r"(a2), "r"(a3), "r"(b0), "r"(b1));
}
#elif WORD_INT8
inline void mma_8x4(int* c, uint a0, uint b0) {
  asm("mma.sync.aligned.m8n8k16.row.col.s32.s8.s8.s32 {%0,%1}, {%2}, {%3}, {%0,%1};"
      : "+r"(c[0]), "+r"(c[1])
      : "r"(a0), "r"(b0));
}
#elif CAPABILITY >= 80
inline void mma_16x8(float* c, uint a0, uint a1, uint a2, uint a3, uint b0, uint b1) {
#if WORD_TF32
  asm("mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
#elif WORD_BF16
  asm("mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
#else
  asm("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
#endif
      : "+f"(c[0]), "+f"(c[1]), "+f"(c[2]), "+f"(c[3])
      : "r"(a0), "r"(a1), "r"(a2), "r"(a3), "r"(b0), "r"(b1));
}
#else
inline void mma_16x4(float* c, uint a0, uint a1, uint b0) {
  asm("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%5}, {%6}, {%0,%1,%2,%3};"
      : "+f"(c[0]), "+f"(c[1]), "+f"(c[2]), "+f"(c[3])
      : "r"(a0), "r"(a1), "r"(b0));
}
#endif

#if WORD_TF32
inline float rounded_to_tf32(float value) {
  uint bits;
  asm("cvt.rna.tf32.f32 %0, %1;" : "=r"(bits) : "f"(value));
  return as_float(bits);
}
#endif

#if CAPABILITY >= 80
inline void start_copy(local void* to, global const void* from) {
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"((uint)(ulong)to), "l"((ulong)from) : "memory");
}

inline void end_stage(void) { asm volatile("cp.async.commit_group;"); }

inline void await_copies(void) { asm volatile("cp.async.wait_group %0;" ::"n"(STAGES - 2) : "memory"); }
#endif
