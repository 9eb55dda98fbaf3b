// One diagonal block of trsm or trmm. A work-group takes GROUP_COLS columns of B, and keeps their entries in
// its items' registers:
//
//     for each step p of the block: the items that have p's row finish it, and share it; the later rows add it
//
// Steps go down a lower triangle and up an upper one. The buffers hold:
//
//     diagonal   T's diagonal blocks side by side, in the order of the steps; column-major
//     given      the tile of B, in the caller's layout without gaps. A solve overwrites it, for the next product
//     sums       what the earlier blocks add to each entry: a line of the tile's columns for each step, last first
//     result     the tile in pieces of `piece` columns, each in the caller's layout
//
// Parameters: REAL; COMPLEX; SOLVES; BLOCK, the most steps; GROUP_COLS; GROUP, the items of a work-group.

#if USES_FP64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif

#define JOIN_NOW(a, b) a##b
#define JOIN(a, b) JOIN_NOW(a, b)
#define UNROLLED _Pragma("unroll")

// A column for each item, so that the divisions of a step run side by side; or all of them, as a CPU's vector.
#if GROUP > 1
#define COL_ITEMS GROUP_COLS
#define MEET barrier(CLK_LOCAL_MEM_FENCE)
#else
#define COL_ITEMS 1
#define MEET
#endif
#define ROW_ITEMS (GROUP / COL_ITEMS)
#define ROWS (BLOCK / ROW_ITEMS)
#define COLS (GROUP_COLS / COL_ITEMS)
// So many columns of T are fetched at once, since memory takes longer to answer than several steps do.
#define AHEAD (64 / (uint)sizeof(Number))

#define FOR_COLS(j) UNROLLED for (uint j = 0; j < COLS; ++j)
#if ROWS <= 8
#define FOR_ROWS(k, from) UNROLLED for (uint k = 0; k < ROWS; ++k) if (k >= from)
#else
#define FOR_ROWS(k, from) for (uint k = from; k < (count + ROW_ITEMS - 1) / ROW_ITEMS; ++k)
#endif

#if COMPLEX
typedef JOIN(REAL, 2) Number;

Number times(Number a, Number b) { return (Number)(a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x); }

// By Smith's method, which squares nothing.
Number over(Number x, Number divisor) {
  if (divisor.y == 0) return x / divisor.x;
  const Number turn = fabs(divisor.x) >= fabs(divisor.y) ? (Number)((REAL)1, -divisor.y / divisor.x)
                                                         : (Number)(divisor.x / divisor.y, (REAL)-1);
  return times(x, turn) / times(divisor, turn).x;
}
#else
typedef REAL Number;

Number times(Number a, Number b) { return a * b; }
Number over(Number x, Number divisor) { return x / divisor; }
#endif

kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void substitute(
    uint order, uint cols, uint first, uint count, uint lower, uint unit, uint col_major,
    global const Number* restrict diagonal, uint diagonal_ld, global Number* restrict given,
    global const Number* restrict sums, uint sums_ld, global Number* restrict result, uint piece) {
  local Number factors[AHEAD][BLOCK];
  // Two in turn, so that one barrier for each step will do.
  local Number finished[2][GROUP_COLS];
  const uint item_row = get_local_id(0) / COL_ITEMS;
  const uint item_col = get_local_id(0) % COL_ITEMS * COLS;
  const uint first_col = get_group_id(0) * GROUP_COLS + item_col;
  Number value[ROWS][COLS];
  Number sum[ROWS][COLS];

  FOR_ROWS(k, 0) FOR_COLS(j) {
    const uint step = k * ROW_ITEMS + item_row;
    const ulong from_end = order - 1 - (first + step);
    const ulong row = lower ? first + step : from_end;
    const ulong col = first_col + j;
    const bool inside = step < count && col < cols;
    value[k][j] = inside ? given[col_major ? row + col * order : row * cols + col] : (Number)(0);
    sum[k][j] = inside && first > 0 ? sums[from_end * sums_ld + col] : (Number)(0);
  }

  FOR_ROWS(own, 0) for (uint p = own * ROW_ITEMS; p < min(count, (own + 1) * ROW_ITEMS); ++p) {
    if (p % AHEAD == 0) {
      MEET;
      for (uint step = p + get_local_id(0); step < count; step += GROUP) {
        UNROLLED for (uint q = 0; q < AHEAD; ++q) {
          const ulong col = first + (lower ? p + q : count - 1 - p - q);
          factors[q][step] =
              step >= p + q + unit ? diagonal[col * diagonal_ld + (lower ? step : count - 1 - step)] : (Number)(0);
        }
      }
      MEET;
    }
    local const Number* factor = factors[p % AHEAD];
    if (item_row == p % ROW_ITEMS) FOR_COLS(j) {
      const Number x = value[own][j];
#if SOLVES
      const Number rest = x - sum[own][j];
      finished[p % 2][item_col + j] = value[own][j] = unit ? rest : over(rest, factor[p]);
#else
      finished[p % 2][item_col + j] = x;
      value[own][j] = sum[own][j] + (unit ? x : times(factor[p], x));
#endif
    }
    MEET;
    Number x[COLS];
    FOR_COLS(j) x[j] = finished[p % 2][item_col + j];
    FOR_ROWS(k, own) {
      const uint step = k * ROW_ITEMS + item_row;
      if (step > p && step < count) FOR_COLS(j) sum[k][j] += times(factor[step], x[j]);
    }
  }

  FOR_ROWS(k, 0) FOR_COLS(j) {
    const uint step = k * ROW_ITEMS + item_row;
    const uint col = first_col + j;
    if (step >= count || col >= cols) continue;
    const ulong row = lower ? first + step : order - 1 - (first + step);
    if (SOLVES) given[col_major ? row + (ulong)col * order : row * cols + col] = value[k][j];
    const ulong before = (ulong)(col - col % piece) * order;
    result[before + (col_major ? row + (ulong)(col % piece) * order : row * piece + col % piece)] = value[k][j];
  }
}
