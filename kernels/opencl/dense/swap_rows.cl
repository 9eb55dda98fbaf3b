// Applies `count` of LU's row interchanges, from row `first` on in that `direction`. One swap after another
// would wait for memory each time, so they go in batches: each item follows one row back through the batch, to
// find which row ends up there. A work-group takes HELD columns.

#define BATCH (GROUP / 2)

IN_GROUPS_OF(GROUP) swap_rows(BLOCK(a), int first, int count, int direction, STATE) {
  local int partners[BATCH];
  UNPACK(a);
  const int first_col = get_group_id(0) * HELD;
  const int cols = MUST_SKIP ? 0 : a.cols - first_col;
  const int own = ITEM % BATCH;
  for (int done = 0; done < count; done += BATCH) {
    const int swaps = min(BATCH, count - done);
    const int start = first + done * direction;
    // After a launch that a driver lost, a pivot may be any number.
    if (ITEM < swaps) partners[ITEM] = clamp(state[PIVOTS + start + ITEM * direction], 1, a.rows) - 1;
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);

    // The first half of the items have the batch's own rows, and the second half their partners.
    bool moves = own < swaps;
    const int to = ITEM < BATCH || !moves ? start + own * direction : partners[own];
    int from = to;
    for (int swap = swaps - 1; swap >= 0; --swap) {
      const int row = start + swap * direction;
      const int partner = partners[swap];
      from = from == row ? partner : from == partner ? row : from;
      const bool is_anothers = to == row || (to == partner && swap < own);
      moves &= ITEM < BATCH || !is_anothers;
    }
    moves &= from != to;
    Number x[HELD];
    UNROLLED for (int j = 0; j < HELD; ++j) x[j] = moves && j < cols ? AT(a, from, first_col + j) : from_real(0);
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    UNROLLED for (int j = 0; j < HELD; ++j) {
      if (moves && j < cols) AT(a, to, first_col + j) = x[j];
    }
  }
}
