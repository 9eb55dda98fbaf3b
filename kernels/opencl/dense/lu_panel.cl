// LU of a tall panel, with one launch for each column: work-groups cannot wait for each other within a launch.
// Each item has one row. Each `launch` does both of these:
//
//     takes the best of the groups' offers as the pivot of column launch - 1, and eliminates that column;
//     leaves each group's best offer for column launch
//
// Rows stay where they lie, and `places` says where LAPACK would have swapped each to by now. swap_rows moves them
// afterwards.

// A NaN wins only if it is on the diagonal.
Offer offer_of(Number value, int place, int row, int launch) {
  const REAL size = magnitude(value);
  const Offer offer = {place < launch ? -1 : !isnan(size) ? JOIN(as_, SIZE)(size) : place == launch ? SIZE_MOST : -1, place, row};
  return offer;
}

// `first` is the panel's first row and column in its matrix.
void note_pivot(Offer pivot, int first, int col, global int* state) {
  state[PIVOTS + first + col] = first + pivot.place + 1;
  if (pivot.size == 0 && state[INFO] == 0) state[INFO] = first + col + 1;
}

// `offers` has two for each group, used in turn.
IN_GROUPS_OF(PANEL_GROUP) eliminate(BLOCK(a), int first, global int* places, global Offer* offers, global int* state, int launch) {
  local Offer for_pivot[PANEL_GROUP];
  local Offer for_next[PANEL_GROUP];
  UNPACK(a);
  const int row = get_global_id(0);
  const int groups = get_num_groups(0);
  const int col = max(launch - 1, 0);
  const int left = row < a.rows ? a.cols - col : 0;
  const Offer none = {-1, INT_MAX, 0};

  Offer pivot = none;
  for (int group = ITEM; group < groups && launch > 0; group += PANEL_GROUP) {
    const Offer offer = offers[col % 2 * groups + group];
    if (beats(offer, pivot)) pivot = offer;
  }
  int place = row >= a.rows ? -1 : launch == 0 ? row : places[row];
  Number x[PANEL];
  UNROLLED for (int j = 0; j < PANEL; ++j) x[j] = j < left && (j == 0 || launch > 0) ? AT(a, row, col + j) : from_real(0);
  pivot = best_of(pivot, min(groups, PANEL_GROUP), for_pivot);

  if (launch > 0) {
    // After a launch that a driver lost, an offer may hold any number.
    const int pivot_row = clamp(pivot.row, 0, a.rows - 1);
    place = row == pivot_row ? col : place == col ? pivot.place : place;
    if (row == pivot_row) note_pivot(pivot, first, col, state);
    if (place > col) {
      const Number divisor = AT(a, pivot_row, col);
      if (pivot.size != 0) x[0] = divided(x[0], divisor);
      UNROLLED for (int j = 1; j < PANEL; ++j) {
        if (j < left) x[j] = plus_product(x[j], -x[0], AT(a, pivot_row, col + j));
      }
      UNROLLED for (int j = 0; j < PANEL; ++j) {
        if (j < left) AT(a, row, col + j) = x[j];
      }
    }
  }
  if (row < a.rows) places[row] = place;
  const Offer next = best_of(offer_of(launch > 0 ? x[1] : x[0], place, row, launch), PANEL_GROUP, for_next);
  if (ITEM == 0) offers[launch % 2 * groups + get_group_id(0)] = next;
}
