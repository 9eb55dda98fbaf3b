// Stands in for kernels/opencl/ptx.cl on Intel's CPU runtime, whose sub-groups play the warps. The lanes hold what
// the PTX manual says, and sums in floats are rounded towards zero, as matrix units do.

#define reqd_work_group_size(x, y, z) reqd_work_group_size(x, y, z), intel_reqd_sub_group_size(32)

#if WORD_F64
typedef double Operand;
typedef double Exact;
#define product_of(a, b) ((a) * (b))
#define to_sum(exact) (exact)
#elif WORD_INT8
typedef uint Operand;
typedef int Exact;
int product_of(uint a, uint b) {
  const int4 terms = convert_int4(as_char4(a)) * convert_int4(as_char4(b));
  return terms.x + terms.y + terms.z + terms.w;
}
#define to_sum(exact) (exact)
#else
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
typedef uint Operand;
typedef double Exact;
double2 values_in(uint word) {
#if WORD_TF32
  return (double2)(as_float(word & ~0x1fff), 0);
#elif WORD_BF16
  return (double2)(as_float(word << 16), as_float(word & ~0xffff));
#else
  return convert_double2(vload_half2(0, (const half*)&word));
#endif
}
#define product_of(a, b) dot(values_in(a), values_in(b))
#define to_sum(exact) convert_float_rtz(exact)
#endif

// Over the four words of this lane's row, and of the first or second of its columns.
Exact over_quad(Operand a, Operand b, uint second) {
  const uint lane = get_sub_group_local_id();
  Exact sum = 0;
  for (uint t = 0; t < 4; ++t)
    sum += product_of(intel_sub_group_shuffle(a, lane / 4 * 4 + t), intel_sub_group_shuffle(b, (lane % 4 * 2 + second) * 4 + t));
  return sum;
}

void mma_8x4(SUM* c, Operand a0, Operand b0) {
  for (uint v = 0; v < 2; ++v) c[v] = to_sum(c[v] + over_quad(a0, b0, v));
}

void mma_16x4(SUM* c, Operand a0, Operand a1, Operand b0) {
  for (uint v = 0; v < 4; ++v) c[v] = to_sum(c[v] + over_quad(v < 2 ? a0 : a1, b0, v % 2));
}

void mma_16x8(SUM* c, Operand a0, Operand a1, Operand a2, Operand a3, Operand b0, Operand b1) {
  for (uint v = 0; v < 4; ++v)
    c[v] = to_sum(c[v] + over_quad(v < 2 ? a0 : a1, b0, v % 2) + over_quad(v < 2 ? a2 : a3, b1, v % 2));
}

#define rounded_to_tf32(value) as_float((as_uint(value) + 0x1000) & ~0x1fff)

#if CAPABILITY >= 80
#define start_copy(to, from) (*(to) = *(from))
#define end_stage()
#define await_copies()
#endif

// Unrolled, so many shuffles would take minutes to compile.
#undef UNROLLED
#define UNROLLED _Pragma("nounroll")
