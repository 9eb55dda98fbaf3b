// What the kernels of factorisations and solves begin with: numbers, blocks of a matrix, and copies.
//
// Parameters: USES_FP64; COMPLEX; IS_GPU; GROUP, the items of a work-group, which is SIDE * SIDE; PANEL, the most
// columns that are factored at once; PANEL_GROUP, the items of a work-group there; STRIP_GROUP, those of lu_strips.cl, or 0.
// No kernel here has a barrier inside a
// branch or after a return, since PoCL gets those wrong.

#if USES_FP64
#define REAL double
#define REAL_BYTES 8
#define SMALLEST (8 * DBL_MIN)
#define EPSILON DBL_EPSILON
#define SIZE long
#define SIZE_MOST LONG_MAX
#else
#define REAL float
#define REAL_BYTES 4
#define SMALLEST (8 * FLT_MIN)
#define EPSILON FLT_EPSILON
#define SIZE int
#define SIZE_MOST INT_MAX
#endif

// A CPU's compiler is slow over long code.
#if IS_GPU
#define UNROLLED_ON_GPU UNROLLED
#else
#define UNROLLED_ON_GPU
#endif

#if COMPLEX
typedef JOIN(REAL, 2) Number;
#define NUMBER_BYTES (2 * REAL_BYTES)
Number from_real(REAL x) { return (Number)(x, 0); }
REAL real_part(Number x) { return x.x; }
REAL imaginary_part(Number x) { return x.y; }
Number conjugate(Number x) { return (Number)(x.x, -x.y); }
REAL magnitude(Number x) { return fabs(x.x) + fabs(x.y); }
Number times(Number a, Number b) { return (Number)(a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x); }
Number plus_product(Number sum, Number a, Number b) {
  return (Number)(sum.x + a.x * b.x - a.y * b.y, sum.y + a.x * b.y + a.y * b.x);
}
// Smith's way, which squares nothing.
Number divided(Number a, Number b) {
  if (fabs(b.x) < fabs(b.y)) a = (Number)(a.y, -a.x), b = (Number)(b.y, -b.x);
  const REAL ratio = b.y == 0 ? 0 : b.y / b.x;
  return (Number)(a.x + a.y * ratio, a.y - a.x * ratio) / (b.x + b.y * ratio);
}
#else
typedef REAL Number;
#define NUMBER_BYTES REAL_BYTES
Number from_real(REAL x) { return x; }
REAL real_part(Number x) { return x; }
REAL imaginary_part(Number x) { return 0; }
Number conjugate(Number x) { return x; }
REAL magnitude(Number x) { return fabs(x); }
Number times(Number a, Number b) { return a * b; }
Number plus_product(Number sum, Number a, Number b) { return sum + a * b; }
Number divided(Number a, Number b) { return a / b; }
#endif

// Whether multiplying by its reciprocal is as good as dividing by it.
bool has_reciprocal(Number x) { return magnitude(x) >= SMALLEST && magnitude(x) <= 1 / SMALLEST; }

#define ITEM ((int)get_local_id(0))
#define IN_GROUPS_OF(items) kernel __attribute__((reqd_work_group_size(items, 1, 1))) void
// The right-hand sides that a work-item keeps in its registers.
#define HELD (NUMBER_BYTES == 16 ? 4 : 8)

// What a routine has found so far, as 32-bit words. The pivots follow, in LAPACK's format.
#define INFO 0
#define REDONE 1
#define PIVOTS 2

// A block of a matrix. Strides count numbers, and may be negative. One that is written is never conjugated.
typedef struct {
  global Number* data;
  long row_stride;
  long col_stride;
  int rows;
  int cols;
  bool conjugated;
  int side;  // of the triangle that may be touched: 0 for all, 1 for the lower, 2 for the upper
  int diagonal;
} Block;

#define BLOCK(name) global Number *name##_data, long8 name##_shape
#define UNPACK(name)                                                                                       \
  Block name = {name##_data + name##_shape.s0, name##_shape.s1, name##_shape.s2, name##_shape.s3, name##_shape.s4, \
                name##_shape.s5 != 0,          name##_shape.s6, name##_shape.s7}

// The host never waits to learn of a bad pivot. Instead, what must not run after one finds its result empty.
#define STATE global int *state, int skips_after_bad_pivot
#define MUST_SKIP (skips_after_bad_pivot && state[INFO] != 0)

#define AT(block, row, col) block.data[(row) * block.row_stride + (col) * block.col_stride]
#define VALUE(block, row, col) (block.conjugated ? conjugate(AT(block, row, col)) : AT(block, row, col))
#define HOLDS(block, row, col)                  \
  ((row) < block.rows && (col) < block.cols &&  \
   (block.side == 0 || (block.side == 1 ? (row) >= (col) + block.diagonal : (row) <= (col) + block.diagonal)))

// A work-group of the next two kernels covers 32 rows, and four columns for each 32 of its items.
#define FOR_EACH_ENTRY(row, col)                                                                          \
  UNROLLED for (int row = get_group_id(0) * 32 + ITEM % 32, col = (get_group_id(1) * (GROUP / 32) + ITEM / 32) * 4, \
                    turn = 0;                                                                             \
                turn < 4; ++turn, ++col)

// to = alpha * from, or to += that. A real alpha scales each part alone, so an infinity makes no NaN.
IN_GROUPS_OF(GROUP) combine(BLOCK(to), BLOCK(from), Number alpha, int adds, STATE) {
  UNPACK(to);
  UNPACK(from);
  if (MUST_SKIP) return;
  FOR_EACH_ENTRY(row, col) {
    if (!HOLDS(to, row, col)) continue;
    Number value = VALUE(from, row, col);
    if (magnitude(alpha - from_real(real_part(alpha))) != 0) {
      value = times(alpha, value);
    } else if (real_part(alpha) != 1) {
      value *= real_part(alpha);
    }
    AT(to, row, col) = adds ? AT(to, row, col) + value : value;
  }
}

IN_GROUPS_OF(GROUP) set_identity(BLOCK(to), int first_row) {
  UNPACK(to);
  FOR_EACH_ENTRY(row, col) {
    if (HOLDS(to, row, col)) AT(to, row, col) = from_real(row == first_row + col ? 1 : 0);
  }
}

// Adds the flops of an emulated product that were done natively.
kernel void count_redone(global int* state, global const float* terms, float flops_per_term) {
  state[REDONE] = as_int(as_float(state[REDONE]) + *terms * flops_per_term);
}

// Its event tells that the launches before it have ended, which spares each of those an event.
kernel void end_run(global int* state) {}
