// LU of a panel that is short enough for one work-group to hold a few whole columns in its registers, and so to find
// several pivots in one launch. It follows lu_panel.cl. The panel is cut into strips of WIDTH columns, with a group for
// each, and each `launch` has the groups from that strip on:
//
//     every group takes strip launch - 1 out of its own strip; then the first group factors its own
//
// Item i has ROWS_EACH rows: i, i + STRIP_GROUP and so on. As in lu_panel.cl, they stay where they lie. Only an item's
// first row can be so high that a pivot displaces it. A program has this file once for each ROWS_EACH.

#define FOR_EACH_ROW(r) UNROLLED for (int r = 0; r < ROWS_EACH; ++r)
#define FOR_EACH_HELD(j) UNROLLED for (int j = 0; j < WIDTH; ++j)
#define IS_ROW(r) (ITEM + (r) * STRIP_GROUP < a.rows)
#define IS_OPEN(r) ((open >> (r) & 1) != 0)
#define ENTRY(r, col) (a.data + ITEM + (col) * a.col_stride)[(r) * STRIP_GROUP]
#define INDEX_OF(pivot) ((uint)pivot.row / STRIP_GROUP % ROWS_EACH)
#define OWNS(pivot) ((uint)pivot.row % STRIP_GROUP == ITEM)

// The pivot's own item closes that row, and shares all that it holds: to pick one row would take `x` out of the
// registers.
#define TAKE_PIVOT(pivot, col)                                    \
  if (first_place == col) first_place = pivot.place;              \
  if (OWNS(pivot)) {                                              \
    FOR_EACH_ROW(r) FOR_EACH_HELD(j) shared[col % 2][r][j] = x[r][j]; \
    open &= ~(1 << INDEX_OF(pivot));                              \
  }

// `items` has two for each item, used in turn. `pivots` has one for each column of the panel.
IN_GROUPS_OF(STRIP_GROUP) JOIN(factor_strips_, ROWS_EACH)(BLOCK(a), int first, global int2* items, global Offer* pivots,
                                                          global int* state, int launch) {
  local Offer offers[STRIP_GROUP];
  local Number shared[2][ROWS_EACH][WIDTH];
  local Number reciprocal;
  UNPACK(a);
  const int first_col = (launch + get_group_id(0)) * WIDTH;
  const int cols = min(WIDTH, a.cols - first_col);
  const bool factors = get_group_id(0) == 0;

  Number x[ROWS_EACH][WIDTH];
  int first_place = ITEM;
  int open = 0;  // a bit for each row that has not been a pivot
  FOR_EACH_ROW(r) {
    open |= IS_ROW(r) << r;
    FOR_EACH_HELD(j) x[r][j] = IS_ROW(r) && j < cols ? ENTRY(r, first_col + j) : from_real(0);
  }
  if (launch > 0) {
    const int2 before = items[(launch - 1) % 2 * STRIP_GROUP + ITEM];
    first_place = before.x;
    open = before.y;
  }

  for (int col = max(launch - 1, 0) * WIDTH; col < launch * WIDTH; ++col) {
    Number multipliers[ROWS_EACH];
    FOR_EACH_ROW(r) multipliers[r] = IS_ROW(r) ? ENTRY(r, col) : from_real(0);
    const Offer pivot = pivots[col];
    TAKE_PIVOT(pivot, col)
    barrier(CLK_LOCAL_MEM_FENCE);
    FOR_EACH_HELD(j) {
      const Number u = shared[col % 2][INDEX_OF(pivot)][j];
      FOR_EACH_ROW(r) {
        if (IS_OPEN(r)) x[r][j] = plus_product(x[r][j], -multipliers[r], u);
      }
    }
  }
  if (factors) items[launch % 2 * STRIP_GROUP + ITEM] = (int2)(first_place, open);

  // Each turn stores the first held column, and moves the others up.
  for (int col = first_col; col < (factors ? first_col + cols : 0); ++col) {
    Offer best = {-1, INT_MAX, 0};
    FOR_EACH_ROW(r) {
      const int row = ITEM + r * STRIP_GROUP;
      const Offer offer = offer_of(x[r][0], !IS_OPEN(r) ? -1 : r == 0 ? first_place : row, row, col);
      if (beats(offer, best)) best = offer;
    }
    const Offer pivot = best_of(best, STRIP_GROUP, offers);
    TAKE_PIVOT(pivot, col)
    local const Number* u = shared[col % 2][INDEX_OF(pivot)];
    // A pivot that is too small or too large for a reciprocal is scaled, with its column.
    const REAL size = JOIN(as_, REAL)(pivot.size);
    const REAL scale = size < SMALLEST ? 0x1p60f : size > 1 / SMALLEST ? 0x1p-8f : 1;
    if (OWNS(pivot)) {
      reciprocal = divided(from_real(1), u[0] * scale);
      pivots[col] = pivot;
      note_pivot(pivot, first, col, state);
    }
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    FOR_EACH_ROW(r) {
      Number entry = x[r][0];
      // Its equal must give exactly 1, or two equal rows would not make the matrix singular.
      const bool equals_pivot = magnitude(entry - u[0]) == 0;
      if (IS_OPEN(r) && pivot.size != 0) entry = equals_pivot ? from_real(1) : times(entry * scale, reciprocal);
      if (IS_ROW(r)) ENTRY(r, col) = entry;
      UNROLLED for (int j = 1; j < WIDTH; ++j) x[r][j - 1] = IS_OPEN(r) ? plus_product(x[r][j], -entry, u[j]) : x[r][j];
    }
  }
  FOR_EACH_ROW(r) {
    FOR_EACH_HELD(j) {
      if (!factors && IS_ROW(r) && j < cols) ENTRY(r, first_col + j) = x[r][j];
    }
  }
}

#undef ROWS_EACH
#undef WIDTH
