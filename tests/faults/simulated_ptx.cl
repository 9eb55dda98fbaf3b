// Stands in for kernels/opencl/ptx.cl on Intel's CPU runtime, whose sub-groups play the warps. The lanes hold what
// the PTX manual says. Floats are added as in Microsoft's MMA-Sim, a model of these units: each term is cut
// 24 bits below the greatest exponent among them, and the sum is rounded towards zero.

#define reqd_work_group_size(x, y, z) reqd_work_group_size(x, y, z), intel_reqd_sub_group_size(32)

// Each add_terms() returns c plus the products of `words` words.
#if WORD_F64
typedef double Operand;

double add_terms(double c, const double* a, const double* b, int words) {
  for (int w = 0; w < words; ++w) c += a[w] * b[w];
  return c;
}
#elif WORD_INT8
typedef uint Operand;

int add_terms(int c, const uint* a, const uint* b, int words) {
  int4 sums = 0;
  for (int w = 0; w < words; ++w) sums += convert_int4(as_char4(a[w])) * convert_int4(as_char4(b[w]));
  return c + sums.x + sums.y + sums.z + sums.w;
}
#else
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
typedef uint Operand;

double2 values_in(uint word) {
#if WORD_TF32
  return (double2)(as_float(word & ~0x1fff), 0);
#elif WORD_BF16
  return (double2)(as_float(word << 16), as_float(word & ~0xffff));
#else
  return convert_double2(vload_half2(0, (const half*)&word));
#endif
}

// The powers of two that the exponent fields stand for.
double2 scales_of(double2 values, double least_normal) {
  return as_double2(as_long2(fmax(fabs(values), least_normal)) & 0x7ffL << 52 & values != 0);
}

float add_terms(float c, const uint* a, const uint* b, int words) {
#if WORD_TF32 || WORD_BF16
  const double least_normal = FLT_MIN;
#else
  const double least_normal = 0x1p-14;
#endif
  double2 top = fmax(scales_of(c, FLT_MIN), 0x1p-500);
  for (int w = 0; w < words; ++w)
    top = fmax(top, scales_of(values_in(a[w]), least_normal) * scales_of(values_in(b[w]), least_normal));
  const double per_unit = 0x1p24 / fmax(top.x, top.y);
  double2 units = (double2)(trunc(c * per_unit), 0);
  for (int w = 0; w < words; ++w) units += trunc(values_in(a[w]) * values_in(b[w]) * per_unit);
  return convert_float_rtz((units.x + units.y) / per_unit);
}
#endif

// Fetches the four words of this lane's row, and of the first or second of its columns.
void gather(Operand a, Operand b, uint second, Operand* row, Operand* col) {
  const uint lane = get_sub_group_local_id();
  for (uint t = 0; t < 4; ++t) {
    row[t] = intel_sub_group_shuffle(a, lane / 4 * 4 + t);
    col[t] = intel_sub_group_shuffle(b, (lane % 4 * 2 + second) * 4 + t);
  }
}

void mma_8x4(SUM* c, Operand a0, Operand b0) {
  for (uint v = 0; v < 2; ++v) {
    Operand row[4], col[4];
    gather(a0, b0, v, row, col);
    c[v] = add_terms(c[v], row, col, 4);
  }
}

void mma_16x4(SUM* c, Operand a0, Operand a1, Operand b0) {
  for (uint v = 0; v < 4; v += 2) mma_8x4(c + v, v == 0 ? a0 : a1, b0);
}

void mma_16x8(SUM* c, Operand a0, Operand a1, Operand a2, Operand a3, Operand b0, Operand b1) {
  for (uint v = 0; v < 4; ++v) {
    Operand row[8], col[8];
    gather(v < 2 ? a0 : a1, b0, v % 2, row, col);
    gather(v < 2 ? a2 : a3, b1, v % 2, row + 4, col + 4);
    c[v] = add_terms(c[v], row, col, 8);
  }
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
