// B = inverse(T) * B by substitution, or B = T * B, for a lower triangle of order GROUP or less. The host gives an
// upper one backwards. A work-group takes HELD columns of B, and each of its items one row of those. The rows take
// turns, eight at a time:
//
//     the turn's items share their rows; in a solve, an item for each column finishes those; the items below add their
//     multiples of them
//
// A solve goes down the rows, and a product goes up.

#define TURN 8

IN_GROUPS_OF(GROUP) substitute(BLOCK(b), BLOCK(t), int solves, int is_unit, STATE) {
  local Number shared[2][TURN][HELD];
  local Number factors[TURN][TURN];
  local Number diagonals[TURN];
  local Number reciprocals[TURN];
  UNPACK(b);
  UNPACK(t);
  const int order = t.rows;
  const int turns = (order + TURN - 1) / TURN;
  const int first_col = get_group_id(0) * HELD;
  const int cols = ITEM < order && !MUST_SKIP ? b.cols - first_col : 0;

  Number x[HELD];
  UNROLLED for (int j = 0; j < HELD; ++j) x[j] = j < cols ? AT(b, ITEM, first_col + j) : from_real(0);
  const Number diagonal = is_unit || ITEM >= order ? from_real(1) : VALUE(t, ITEM, ITEM);
  // All the items would wait for a division, so it is done beforehand.
  const Number reciprocal = divided(from_real(1), diagonal);

#define FIRST_ROW(turn) ((solves ? (turn) : turns - 1 - (turn)) * TURN)
#define IS_BELOW(row) ((row) >= 0 && (row) < ITEM && ITEM < order)
  // T's entries are fetched a turn ahead.
  Number next[TURN];
  UNROLLED for (int i = 0; i < TURN; ++i) next[i] = IS_BELOW(FIRST_ROW(0) + i) ? AT(t, ITEM, FIRST_ROW(0) + i) : from_real(0);
  for (int turn = 0; turn < turns; ++turn) {
    const int first = FIRST_ROW(turn);
    const int own = ITEM - first;
    const bool has_turn = own >= 0 && own < TURN;
    Number entries[TURN];
    UNROLLED for (int i = 0; i < TURN; ++i) {
      const Number entry = t.conjugated ? conjugate(next[i]) : next[i];
      entries[i] = solves ? -entry : entry;
    }
    UNROLLED for (int i = 0; i < TURN; ++i) {
      if (IS_BELOW(FIRST_ROW(turn + 1) + i)) next[i] = AT(t, ITEM, FIRST_ROW(turn + 1) + i);
    }
    if (has_turn) {
      UNROLLED for (int j = 0; j < HELD; ++j) {
        shared[turn % 2][own][j] = x[j];
        if (!solves && !is_unit) x[j] = times(x[j], diagonal);
      }
      UNROLLED for (int i = 0; i < TURN; ++i) factors[own][i] = entries[i];
      diagonals[own] = diagonal;
      reciprocals[own] = reciprocal;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    if (solves && ITEM < HELD) {
      Number column[TURN];
      UNROLLED for (int i = 0; i < TURN; ++i) column[i] = shared[turn % 2][i][ITEM];
      UNROLLED_ON_GPU for (int i = 0; i < TURN; ++i) {
        if (!is_unit) column[i] = has_reciprocal(diagonals[i]) ? times(column[i], reciprocals[i]) : divided(column[i], diagonals[i]);
        UNROLLED_ON_GPU for (int below = i + 1; below < TURN; ++below) column[below] = plus_product(column[below], factors[below][i], column[i]);
      }
      UNROLLED for (int i = 0; i < TURN; ++i) shared[turn % 2][i][ITEM] = column[i];
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    if (solves && has_turn) {
      UNROLLED for (int j = 0; j < HELD; ++j) x[j] = shared[turn % 2][own][j];
    } else if (own > 0) {
      UNROLLED_ON_GPU for (int i = 0; i < TURN; ++i) {
        UNROLLED for (int j = 0; j < HELD; ++j) {
          if (i < own) x[j] = plus_product(x[j], entries[i], shared[turn % 2][i][j]);
        }
      }
    }
  }
  UNROLLED for (int j = 0; j < HELD; ++j) {
    if (j < cols) AT(b, ITEM, first_col + j) = x[j];
  }
}
