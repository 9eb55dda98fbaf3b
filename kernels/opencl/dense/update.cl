// C = alpha * A * B, or C += that, with all three read where they lie. It serves the products that are too small
// or too thin to repay packing. A work-group computes TILE x TILE entries, and each of its items 4 x 4.

#define TILE (4 * SIDE)
#define TERMS (NUMBER_BYTES == 16 ? 8 : 16)
#define CARRIED (TILE * TERMS / GROUP)

// Neighbouring items read neighbouring numbers, whichever way the operand lies.
#define OUTER_OF(index, along_outer) ((along_outer) ? (index) % TILE : (index) / TERMS)
#define TERM_OF(index, along_outer) ((along_outer) ? (index) / TILE : (index) % TERMS)

// `b` is the transpose of B. The second dimension cuts k into slices, whose sums go to as many matrices side by side.
IN_GROUPS_OF(GROUP) update(BLOCK(c), BLOCK(a), BLOCK(b), float alpha, int adds, STATE) {
  local Number left[TERMS][TILE + 1];
  local Number right[TERMS][TILE + 1];
  UNPACK(c);
  UNPACK(a);
  UNPACK(b);
  const uint tiles_down = (c.rows + TILE - 1) / TILE;
  const int top = (uint)get_group_id(0) % tiles_down * TILE;
  const int first_col = (uint)get_group_id(0) / tiles_down * TILE;
  const int slice = (a.cols + get_num_groups(1) * TERMS - 1) / (get_num_groups(1) * TERMS) * TERMS;
  const int first_term = get_group_id(1) * slice;
  c.data += get_group_id(1) * c.cols * c.col_stride;
  if (MUST_SKIP) c.rows = 0;
  const bool is_above_triangle = c.side == 1 && top + TILE <= first_col + c.diagonal;
  const int depth = is_above_triangle ? 0 : min(a.cols, first_term + slice);
  const bool a_along = a.row_stride == 1;
  const bool b_along = b.row_stride == 1;

  Number sums[4][4];
  UNROLLED for (int at = 0; at < 16; ++at) sums[at / 4][at % 4] = 0;
  // Each turn fetches the next stretch of k, and meanwhile multiplies the one before.
  for (int first = first_term; first < depth + TERMS; first += TERMS) {
    Number next_a[CARRIED];
    Number next_b[CARRIED];
    UNROLLED for (int turn = 0; turn < CARRIED; ++turn) {
      const int index = ITEM + turn * GROUP;
      const int row = top + OUTER_OF(index, a_along), a_term = first + TERM_OF(index, a_along);
      const int col = first_col + OUTER_OF(index, b_along), b_term = first + TERM_OF(index, b_along);
      next_a[turn] = row < a.rows && a_term < depth ? AT(a, row, a_term) : from_real(0);
      next_b[turn] = col < b.rows && b_term < depth ? AT(b, col, b_term) : from_real(0);
    }
    if (first > first_term) {
      UNROLLED_ON_GPU for (int term = 0; term < TERMS; ++term) {
        UNROLLED for (int at = 0; at < 16; ++at) {
          sums[at / 4][at % 4] = plus_product(sums[at / 4][at % 4], left[term][ITEM % SIDE + at % 4 * SIDE],
                                              right[term][ITEM / SIDE + at / 4 * SIDE]);
        }
      }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    UNROLLED for (int turn = 0; turn < CARRIED; ++turn) {
      const int index = ITEM + turn * GROUP;
      left[TERM_OF(index, a_along)][OUTER_OF(index, a_along)] = a.conjugated ? conjugate(next_a[turn]) : next_a[turn];
      right[TERM_OF(index, b_along)][OUTER_OF(index, b_along)] = b.conjugated ? conjugate(next_b[turn]) : next_b[turn];
    }
    barrier(CLK_LOCAL_MEM_FENCE);
  }

  // All reads come before the first write, or each would wait for the write before it.
  UNROLLED for (int at = 0; at < 16; ++at) {
    const int row = top + ITEM % SIDE + at % 4 * SIDE, col = first_col + ITEM / SIDE + at / 4 * SIDE;
    sums[at / 4][at % 4] *= (REAL)alpha;
    if (adds && HOLDS(c, row, col)) sums[at / 4][at % 4] += AT(c, row, col);
  }
  UNROLLED for (int at = 0; at < 16; ++at) {
    const int row = top + ITEM % SIDE + at % 4 * SIDE, col = first_col + ITEM / SIDE + at / 4 * SIDE;
    if (HOLDS(c, row, col)) AT(c, row, col) = sums[at / 4][at % 4];
  }
}

// `sums` are those of the slices. PARTS items share each entry.
IN_GROUPS_OF(GROUP) add_slices(BLOCK(c), BLOCK(sums), int adds, STATE) {
  local Number shared[GROUP];
  UNPACK(c);
  UNPACK(sums);
  const uint entry = get_group_id(0) * LANES + LANE;
  const int row = entry % c.rows, col = entry / c.rows;
  const bool has_entry = HOLDS(c, row, col) && !MUST_SKIP;
  Number sum = from_real(0);
  _Pragma("unroll 8") for (int at = col + PART * c.cols; at < (has_entry ? sums.cols : 0); at += PARTS * c.cols) sum += AT(sums, row, at);
  sum = over_parts(sum, shared);
  if (has_entry && PART == 0) AT(c, row, col) = adds ? AT(c, row, col) + sum : sum;
}
