// Bunch and Kaufman's pivoting for one panel, as LdlPanel describes it. Each column takes three launches:
//
//     bring it up to date; if its diagonal is small, do so for the column of its largest entry too; choose the pivot, swap,
//     and divide
//
// The host never learns which are needed, so the others find nothing to do. `offers` has each group's largest entry for
// either candidate, and then says whether a 2 x 2 pivot has finished the column already.

#define THRESHOLD ((REAL)(1 + sqrt((REAL)17)) / 8)
#define LDL_PANEL \
  BLOCK(a), BLOCK(v), BLOCK(w), BLOCK(candidates), global Offer *offers, global int *state, int first, int hermitian, int reversed, int col
#define MIRRORED(value) (hermitian ? conjugate(value) : (value))
#define INDEX_AT(place) (reversed ? a.rows - 1 - (place) : first + (place))
#define IS_FINISHED offers[2 * get_num_groups(0)].row
#define SIZE_OF(offer) JOIN(as_, REAL)(offer.size)

Offer best_of_groups(global const Offer* offers, bool are_there, local Offer* shared) {
  Offer best = {0, INT_MAX, 0};
  for (int group = ITEM; group < get_num_groups(0) && are_there; group += GROUP) {
    if (beats(offers[group], best)) best = offers[group];
  }
  return best_of(best, min((int)get_num_groups(0), GROUP), shared);
}

IN_GROUPS_OF(GROUP) update_candidate(LDL_PANEL, int candidate) {
  local Offer shared[2][GROUP];
  local Number sums[GROUP];
  UNPACK(a);
  UNPACK(v);
  UNPACK(w);
  UNPACK(candidates);
  const int row = get_group_id(0) * LANES + LANE;
  const bool is_finished = state[PIVOTS + INDEX_AT(col)] != 0;
  const Offer largest = best_of_groups(offers, candidate == 1, shared[0]);
  const bool is_needed = !is_finished && (candidate == 0 || magnitude(AT(candidates, col, 0)) < THRESHOLD * SIZE_OF(largest));
  // After a launch that a driver lost, an offer may hold any number.
  const int source = candidate == 0 ? col : clamp(largest.row, col, a.rows - 1);
  const bool has_row = is_needed && row >= col && row < a.rows;

  Number x = !has_row || PART > 0 ? from_real(0) : row < source ? MIRRORED(AT(a, source, row)) : AT(a, row, source);
  _Pragma("unroll 8") for (int earlier = PART; earlier < (has_row ? col : 0); earlier += PARTS) {
    x = plus_product(x, -AT(v, row, earlier), AT(w, source, earlier));
  }
  x = over_parts(x, sums);
  if (has_row && PART == 0) AT(candidates, row, candidate) = hermitian && row == source ? from_real(real_part(x)) : x;
  const REAL size = has_row && row != source && magnitude(x) > 0 ? magnitude(x) : 0;
  const Offer own = {JOIN(as_, SIZE)(size), reversed ? -row : row, row};
  const Offer best = best_of(own, LANES, shared[1]);
  if (ITEM == 0) offers[candidate * get_num_groups(0) + get_group_id(0)] = best;
  if (get_global_id(0) == 0) IS_FINISHED = is_finished;
}

IN_GROUPS_OF(GROUP) finish_pivot(LDL_PANEL) {
  local Offer shared[2][GROUP];
  UNPACK(a);
  UNPACK(v);
  UNPACK(w);
  UNPACK(candidates);
  const Offer in_column = best_of_groups(offers, true, shared[0]);
  const Offer in_row = best_of_groups(offers + get_num_groups(0), true, shared[1]);
  const REAL own_size = magnitude(AT(candidates, col, 0));
  const bool stays = !(own_size < THRESHOLD * SIZE_OF(in_column)) ||
                     own_size >= THRESHOLD * SIZE_OF(in_column) * (SIZE_OF(in_column) / SIZE_OF(in_row));
  const int partner = stays ? col : clamp(in_column.row, col, a.rows - 1);
  const bool is_pair = partner > col && !(magnitude(AT(candidates, partner, 1)) >= THRESHOLD * SIZE_OF(in_row));
  const int moved = col + is_pair;
  const int chosen = is_pair || partner == col ? 0 : 1;
  const Number diagonal = AT(candidates, is_pair ? col : partner, chosen);
  const bool is_bad = !is_pair && !(magnitude(diagonal) > 0);
  const bool works = !IS_FINISHED;

  if (works && get_global_id(0) == 0) {
    state[PIVOTS + INDEX_AT(col)] = state[PIVOTS + INDEX_AT(moved)] = (is_pair ? -1 : 1) * (INDEX_AT(partner) + 1);
    if (is_bad && state[INFO] == 0) state[INFO] = INDEX_AT(col) + 1;
  }
  for (int earlier = get_global_id(0); earlier < col && works; earlier += get_global_size(0)) {
    const Number in_v = AT(v, moved, earlier), in_w = AT(w, moved, earlier);
    AT(v, partner, earlier) = in_v;
    AT(w, partner, earlier) = in_w;
    // The update of the trailing matrix must leave a finished column alone.
    AT(w, moved, earlier) = from_real(0);
  }

  const int row = get_group_id(0) * LANES + LANE;
  if (works && PART == 0 && row >= col && row < a.rows) {
    const int source = row == moved ? partner : row == partner ? moved : row;
    const Number updated[2] = {AT(candidates, source, chosen), AT(candidates, source, 1)};
    // The partner's own entries are among the candidates, so nothing has to move the other way.
    if (moved != partner && row >= moved && row != partner) {
      const Number entry = AT(a, row, moved);
      AT(a, max(row, partner), row == moved ? partner : min(row, partner)) = row < partner ? MIRRORED(entry) : entry;
    }
    Number entries[2] = {is_bad ? updated[0] : divided(updated[0], diagonal), from_real(0)};
    if (is_pair) {
      // The block's entries off the diagonal are the larger ones, so dividing by them keeps all else in range.
      const Number below = AT(candidates, partner, 0), above = MIRRORED(below);
      const Number d0 = divided(diagonal, below), d1 = divided(AT(candidates, partner, 1), above);
      const Number x = divided(updated[0], below), y = divided(updated[1], above);
      const Number divisor = times(d0, d1) - from_real(1);
      entries[0] = divided(times(d1, x) - y, divisor);
      entries[1] = divided(times(d0, y) - x, divisor);
    }
    UNROLLED for (int which = 0; which < 2; ++which) {
      if (which > is_pair) continue;
      if (row >= col + which) AT(a, row, col + which) = row > moved ? entries[which] : updated[which];
      AT(v, row, col + which) = row > moved ? entries[which] : from_real(0);
      AT(w, row, col + which) = row > moved ? MIRRORED(updated[which]) : from_real(0);
    }
  }
}
