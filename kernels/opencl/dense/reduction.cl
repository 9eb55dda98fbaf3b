// One panel of a reduction, as ReductionPanel describes it. A column of its `left` and `right` is a slot. Each reflector
// takes these launches:
//
//     multiply_by_tail    the trailing matrix and the earlier slots, by the reflector's tail before that is scaled
//     advance             finds the reflector, completes its product, and brings the next column up to date
//     correct             for a tridiagonal form only: adds the multiple of v that w lacks
//
// `own` are the slots of the side to which the reflector belongs, and `other` those of its product. All partial sums
// go to `sums`, whose columns are these:

#define STRETCH 64  // of columns, for one work-group
#define SLOTS (2 * PANEL)
#define FEW 0       // two heads, used in turn; and from row 2, each group's part of the multiple of v
#define COLUMN 1
#define PRODUCT 2
#define ALONG_ROWS(stretch) (3 + (stretch))
#define ALONG_COLS(strip) ALONG_ROWS(stretches + (strip))
#define OF_SLOTS(strip) ALONG_COLS(strips + (strip))
#define CUTS int stretches, int strips, int height  // of the panel's matrix, whose strips have that many rows

// Only a CPU's compiler needs all its barriers outside branches.
#if IS_GPU
#define SPARED_UNLESS(needed) if (needed)
#else
#define SPARED_UNLESS(needed)
#endif

// A work-group takes one stretch of one strip, and reads it once. A last column of groups takes the slots.
// `step` has the slot, the first row and column that count, and 1 for sums along rows plus 2 for sums along columns.
IN_GROUPS_OF(GROUP) multiply_by_tail(BLOCK(a), BLOCK(left), BLOCK(right), BLOCK(sums), CUTS, int4 step) {
  local Number weights[STRETCH];
  local Number in_row[2][GROUP];
  local Number in_columns[OVER_LANES_SIZE];
  UNPACK(a);
  UNPACK(left);
  UNPACK(right);
  UNPACK(sums);
  const int slot = step.s0;
  const Block own = step.s3 == 2 ? left : right;
  const bool takes_slots = get_group_id(0) == get_num_groups(0) - 1;
  const bool along_rows = !takes_slots && (step.s3 & 1) != 0;
  const bool along_cols = takes_slots || (step.s3 & 2) != 0;
  const bool is_symmetric = along_rows && along_cols;
  const int first_row = takes_slots && step.s3 == 1 ? step.s2 : step.s1;
  const int first_col = takes_slots ? 0 : step.s2;
  const Block m = takes_slots ? own : a;
  const int cols = takes_slots ? slot + 1 : a.cols;
  const int stretch = takes_slots ? 0 : first_col / STRETCH + get_group_id(0);
  // Every other launch goes backwards, and so begins with what the cache still holds.
  const bool is_backwards = (step.s3 == 3 ? slot / 2 : slot) % 2 == 1;
  const int strip = first_row / height + (is_backwards ? get_num_groups(1) - 1 - get_group_id(1) : get_group_id(1));
  const int begin = max(strip * height, is_symmetric ? stretch * STRETCH : first_row / LANES * LANES);
  const int end = min(m.rows, (strip + 1) * height);
#if IS_GPU
  if (begin >= end) return;
#endif

  const int own_col = stretch * STRETCH + ITEM;
  if (ITEM < STRETCH) weights[ITEM] = along_rows && own_col >= first_col && own_col < cols ? AT(own, own_col, slot) : from_real(0);
  barrier(CLK_LOCAL_MEM_FENCE);
  Number down[2 * EACH];
  UNROLLED for (int q = 0; q < 2 * EACH; ++q) down[q] = from_real(0);
  for (int top = begin, turn = 0; top < end; top += LANES, turn ^= 1) {
    const int row = top + LANE;
    const bool has_row = row >= first_row && row < end;
    const int last_col = !has_row ? -1 : is_symmetric ? min(row, cols - 1) : cols - 1;
    const Number weight = has_row && along_cols ? AT(own, row, slot) : from_real(0);
    global const Number* from = m.data + row + (stretch * STRETCH + PART) * m.col_stride;
    Number entries[2 * EACH];
    UNROLLED for (int q = 0; q < 2 * EACH; ++q) {
      const int col = stretch * STRETCH + PART + q * PARTS;
      entries[q] = col >= first_col && col <= last_col ? from[q * PARTS * m.col_stride] : from_real(0);
      // The diagonal is real, and goes into both sums.
      if (is_symmetric && col == row) entries[q] = from_real(real_part(entries[q]) / 2);
    }
    Number across = from_real(0);
    if (along_rows) {
      UNROLLED for (int q = 0; q < 2 * EACH; ++q) across = plus_product(across, entries[q], weights[PART + q * PARTS]);
    }
    if (along_cols) {
      UNROLLED for (int q = 0; q < 2 * EACH; ++q) down[q] = plus_product(down[q], conjugate(entries[q]), weight);
    }
    SPARED_UNLESS(along_rows) across = over_parts(across, in_row[turn]);
    if (along_rows && has_row && PART == 0) AT(sums, row, ALONG_ROWS(stretch)) = across;
  }
  UNROLLED for (int round = 0; round < 2; ++round) {
    SPARED_UNLESS(along_cols) {
      const Number sum = over_lanes(down + round * EACH, in_columns);
      const int col = own_col + round * PANEL;
      if (along_cols && begin < end && ITEM < PANEL && col < cols) AT(sums, col, takes_slots ? OF_SLOTS(strip) : ALONG_COLS(strip)) = sum;
      barrier(CLK_LOCAL_MEM_FENCE);
    }
  }
}

#define SET(block, row, col, value) AT(block, row, col) = block.conjugated ? conjugate(value) : (value)

// `step` is that of the last launch, or has a slot of -1 at first. `a` has the other side as its rows, and `factors` the own.
IN_GROUPS_OF(GROUP) advance(BLOCK(a), BLOCK(factors), BLOCK(own), BLOCK(other), BLOCK(tau), BLOCK(sums), CUTS, int4 step) {
  local Number of_head[SLOTS];
  local Number of_tail[SLOTS];
  local Number shared[3][GROUP];
  local REAL reals[GROUP + SIDE];
  UNPACK(a);
  UNPACK(factors);
  UNPACK(own);
  UNPACK(other);
  UNPACK(tau);
  UNPACK(sums);
  const int slot = step.s0;
  const bool is_symmetric = step.s3 == 3;
  const int head = step.s3 == 2 ? step.s1 : step.s2;
  const int first = step.s3 == 2 ? step.s2 : step.s1;
  const int row = get_group_id(0) * LANES + LANE;
  const bool has_row = row >= first && row < a.rows;

  Number product = from_real(0);
  if (has_row && slot >= 0) {
    const int last_stretch = (step.s3 & 1) == 0 ? -1 : is_symmetric ? row / STRETCH : stretches - 1;
    _Pragma("unroll 8") for (int at = head / STRETCH + PART; at <= last_stretch; at += PARTS) product += AT(sums, row, ALONG_ROWS(at));
    const int first_strip = (step.s3 & 2) == 0 ? strips : (is_symmetric ? row : head) / height;
    _Pragma("unroll 8") for (int at = first_strip + PART; at < strips; at += PARTS) product += AT(sums, row, ALONG_COLS(at));
  }
  for (int each = LANE, turn = 0; turn < SLOTS / LANES; each += LANES, ++turn) {
    Number dot = from_real(0);
    const int end = each <= slot ? (own.rows + height - 1) / height : 0;
    _Pragma("unroll 8") for (int at = head / height + PART; at < end; at += PARTS) dot += AT(sums, each, OF_SLOTS(at));
    if (PART == 1) of_head[each] = each < slot ? -conjugate(AT(own, head, each)) : from_real(0);
    dot = over_parts(dot, shared[0]);
    if (PART == 0) of_tail[each] = -dot;
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  Number column = has_row && PART == 0 ? VALUE(a, row, head) : from_real(0);
  if (is_symmetric && row == head) column = from_real(real_part(column));
  _Pragma("unroll 8") for (int each = PART; each < (has_row ? slot : 0); each += PARTS) {
    const Number entry = AT(other, row, each);
    column = plus_product(column, entry, of_head[each]);
    product = plus_product(product, entry, of_tail[each]);
  }
  column = over_parts(column, shared[1]);
  product = over_parts(product, shared[2]);

  const int line = max(slot, 0) / 2;  // the reflector's column of `factors`
  const Number top = slot >= 0 ? AT(sums, slot % 2, FEW) : from_real(0);
  const REAL squares = -real_part(of_tail[max(slot, 0)]);
  // A tail so small that its squares underflow is nothing beside the matrix.
  const bool is_negligible = squares + imaginary_part(top) * imaginary_part(top) < SMALLEST / EPSILON / 8;
  const Reflector reflector = reflector_of(top, squares, !is_negligible);
  product = times(reflector.tau, plus_product(column, reflector.scale, product));
  Number v = from_real(0);
  if (slot >= 0 && PART == 0 && row >= head && row < own.rows) {
    AT(own, row, slot) = v = row == head ? from_real(1) : times(AT(own, row, slot), reflector.scale);
    SET(factors, row, line, row == head ? from_real(reflector.beta) : v);
    if (row == head) AT(tau, line, slot % 2) = reflector.tau;
  }
  if (has_row && PART == 0 && is_symmetric) {
    AT(sums, row, COLUMN) = column;
    AT(sums, row, PRODUCT) = product;
  } else if (has_row && PART == 0) {
    if (slot >= 0) AT(other, row, slot) = product;
    const Number x = slot >= 0 ? column - product : column;
    if (row == first) AT(sums, (slot + 1) % 2, FEW) = x;
    if (slot + 1 < other.cols) AT(other, row, slot + 1) = row > first ? x : from_real(0);
  }
  const REAL alpha = total(real_part(times(reflector.tau, times(conjugate(product), v))) / -2, reals);
  if (ITEM == 0) AT(sums, 2 + get_group_id(0), FEW) = from_real(alpha);
}

// Then it takes v and w out of column `col`, which gives the next tail.
IN_GROUPS_OF(GROUP) correct(BLOCK(a), BLOCK(left), BLOCK(right), BLOCK(sums), int col) {
  local REAL shared[GROUP + SIDE];
  UNPACK(a);
  UNPACK(left);
  UNPACK(right);
  UNPACK(sums);
  const int row = get_global_id(0);
  const int slot = 2 * col - 2;
  const bool has_row = row >= col && row < a.rows;
  const bool follows = has_row && col > 0;
  Number x = !has_row ? from_real(0) : col > 0 ? AT(sums, row, COLUMN) : AT(a, row, 0);
  const Number v = follows ? AT(right, row, slot) : from_real(0);
  const Number product = follows ? AT(sums, row, PRODUCT) : from_real(0);
  const Number product_of_head = follows ? AT(sums, col, PRODUCT) : from_real(0);
  REAL alpha = 0;
  for (int group = ITEM; group * LANES < a.rows && col > 0; group += GROUP) alpha += real_part(AT(sums, 2 + group, FEW));
  alpha = total(alpha, shared);
  if (follows) {
    const Number w = product + v * alpha;
    AT(left, row, slot + 1) = v;
    AT(left, row, slot) = AT(right, row, slot + 1) = w;
    x -= plus_product(w, v, conjugate(product_of_head + from_real(alpha)));
  }
  if (has_row && slot + 2 < right.cols) {
    if (row == col) AT(a, col, col) = from_real(real_part(x));
    if (row == col + 1) AT(sums, 0, FEW) = x;
    AT(right, row, slot + 2) = row > col + 1 ? x : from_real(0);
  }
}
