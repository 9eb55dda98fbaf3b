// Cholesky of the lower triangle of one diagonal block, of order PANEL or less, in one work-group's local memory.

// `first` is the block's first row and column in its matrix.
IN_GROUPS_OF(GROUP) cholesky(BLOCK(a), int first, STATE) {
  local Number l[PANEL][PANEL + 1];  // by columns
  local Number column[PANEL];
  UNPACK(a);
  const int order = a.rows;
  const int row = ITEM % PANEL;
  const bool is_shut = MUST_SKIP;
#define FOR_EACH_COLUMN(col, from) \
  for (int col = (from) + ITEM / PANEL; col <= row && row < order; col += GROUP / PANEL)

  FOR_EACH_COLUMN(col, 0) l[col][row] = row == col ? from_real(real_part(AT(a, row, col))) : AT(a, row, col);
  int bad = 0;
  for (int done = 0; done < order; ++done) {
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    const REAL pivot = real_part(l[done][done]);
    if (bad == 0 && !(pivot > 0)) bad = done + 1;
    if (ITEM >= done && ITEM < order) column[ITEM] = ITEM == done ? from_real(sqrt(pivot)) : l[done][ITEM] / sqrt(pivot);
    barrier(CLK_LOCAL_MEM_FENCE);
    if (bad == 0) {
      FOR_EACH_COLUMN(col, done) {
        l[col][row] = col == done ? column[row] : plus_product(l[col][row], -column[row], conjugate(column[col]));
      }
    }
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  if (!is_shut) {
    FOR_EACH_COLUMN(col, 0) AT(a, row, col) = l[col][row];
    if (ITEM == 0 && bad != 0) state[INFO] = first + bad;
  }
}
