// Householder's reflectors, and QR of a tall panel with one launch for each column. Each `launch` does both of these:
//
//     adds up the groups' sums to find the reflector of column launch - 1, and applies it;
//     leaves each group's sums for column launch: the products of its tail with itself and with the later columns
//
// A group takes its sums in units of a power of two near that column's size, so that nothing is squared that could
// overflow or underflow.

typedef struct {
  REAL beta;
  Number tau;
  Number scale;  // from the vector's tail to that of v, whose head is 1
} Reflector;

// With LAPACK's signs. `squares` are those of the vector's tail. If it is not needed, it is the identity.
Reflector reflector_of(Number head, REAL squares, bool is_needed) {
  const REAL beta = -copysign(sqrt(real_part(times(conjugate(head), head)) + squares), real_part(head));
  const Reflector reflector = {is_needed ? beta : real_part(head), is_needed ? (from_real(beta) - head) / beta : from_real(0),
                               is_needed ? divided(from_real(1), head - from_real(beta)) : from_real(0)};
  return reflector;
}

REAL unit_of(REAL size) {
  const SIZE exponent = JOIN(as_, SIZE)(size) & JOIN(as_, SIZE)((REAL)INFINITY);
  return clamp(JOIN(as_, REAL)(exponent), SMALLEST, 1 / SMALLEST);
}

// `boards` has two sets of PANEL + 1 columns, used in turn. A group's row has its sums and then their unit, and one more
// row has the panel's row that goes with them.
IN_GROUPS_OF(GROUP) reflect(BLOCK(a), BLOCK(tau), BLOCK(boards), int launch) {
  local REAL sizes[2][GROUP + SIDE];
  local Number sums[OVER_LANES_SIZE];
  local Number factors[PANEL];
  local Number squares;
  UNPACK(a);
  UNPACK(tau);
  UNPACK(boards);
  const int groups = get_num_groups(0);
  const int done = max(launch - 1, 0);
  const int height = (a.rows + groups * LANES - 1) / (groups * LANES) * LANES;
  const int first = get_group_id(0) * height;
  const int end = min(a.rows, first + height);
#define BEFORE(group, col) AT(boards, group, (col) + done % 2 * (PANEL + 1))
#define AFTER(group, col) AT(boards, group, (col) + launch % 2 * (PANEL + 1))
#define FOR_EACH_OWN(col) UNROLLED for (int q = 0, col = PART; q < EACH; ++q, col += PARTS)

  const int offers = launch > 0 ? groups : 0;
  const Number head = launch > 0 ? BEFORE(groups, done) : from_real(0);
  const Number top = launch > 0 && ITEM >= launch && ITEM < a.cols ? BEFORE(groups, ITEM) : from_real(0);
  const REAL tail_unit = greatest(ITEM < offers ? real_part(BEFORE(ITEM, PANEL)) : SMALLEST, sizes[0]);
  Number own[EACH];
  FOR_EACH_OWN(col) own[q] = from_real(0);
  for (int group = LANE; group < offers; group += LANES) {
    const REAL ratio = real_part(BEFORE(group, PANEL)) / tail_unit;
    FOR_EACH_OWN(col) {
      if (col >= done && col < a.cols) own[q] += BEFORE(group, col) * (col == done ? ratio * ratio : ratio);
    }
  }
  const Number dot = over_lanes(own, sums);
  if (ITEM == done) squares = dot;
  barrier(CLK_LOCAL_MEM_FENCE);
  const REAL unit = fmax(tail_unit, unit_of(magnitude(head)));
  const REAL per_unit = 1 / unit;
  const REAL ratio = tail_unit * per_unit;
  const Reflector reflector = reflector_of(head * per_unit, real_part(squares) * ratio * ratio,
                                           real_part(squares) != 0 || imaginary_part(head) != 0);
  if (ITEM < PANEL) factors[ITEM] = -times(conjugate(reflector.tau), top + times(conjugate(reflector.scale), dot) * ratio);
  barrier(CLK_LOCAL_MEM_FENCE);

  // These two columns come first, since the sums need the next one's unit.
  REAL size = 0;
  for (int row = first + ITEM; row < end; row += GROUP) {
    Number next = launch < a.cols ? AT(a, row, launch) : from_real(0);
    if (launch > 0 && row >= done) {
      const Number v = row == done ? from_real(1) : times(AT(a, row, done) * per_unit, reflector.scale);
      AT(a, row, done) = row == done ? from_real(reflector.beta * unit) : v;
      if (row == done) AT(tau, done, 0) = reflector.tau;
      if (launch < a.cols) AT(a, row, launch) = next = plus_product(next, v, factors[launch]);
    }
    if (row > launch) size = fmax(size, magnitude(next));
  }
  const REAL next_unit = unit_of(greatest(size, sizes[1]));
  const REAL per_next_unit = 1 / next_unit;

  FOR_EACH_OWN(col) own[q] = from_real(0);
  for (int row = first + LANE; row < end && launch < a.cols; row += LANES) {
    const Number v = row == done ? from_real(1) : AT(a, row, done);
    const Number x = row > launch ? AT(a, row, launch) * per_next_unit : from_real(0);
    Number entries[EACH];
    FOR_EACH_OWN(col) entries[q] = col >= launch && col < a.cols ? AT(a, row, col) : from_real(0);
    FOR_EACH_OWN(col) {
      if (launch > 0 && row >= done && col > launch && col < a.cols) AT(a, row, col) = entries[q] = plus_product(entries[q], v, factors[col]);
      if (row == launch) AFTER(groups, col) = entries[q];
      if (row > launch) own[q] = plus_product(own[q], conjugate(x), col == launch ? x : entries[q]);
    }
  }
  const Number sum = over_lanes(own, sums);
  if (ITEM <= PANEL) AFTER(get_group_id(0), ITEM) = ITEM < PANEL ? sum : from_real(next_unit);
}

// As Backend describes it.
IN_GROUPS_OF(GROUP) unpack_reflectors(BLOCK(v), BLOCK(factors), BLOCK(tau), BLOCK(s)) {
  UNPACK(v);
  UNPACK(factors);
  UNPACK(tau);
  UNPACK(s);
  FOR_EACH_ENTRY(row, col) {
    if (!HOLDS(v, row, col)) continue;
    const Number factor = VALUE(tau, col, 0);
    const int head = col + factors.diagonal - 1;
    const bool is_identity = magnitude(factor) == 0;
    AT(v, row, col) = is_identity || row < head ? from_real(0) : row == head ? from_real(1) : VALUE(factors, row, col);
    if (row == head) AT(s, col, col) = is_identity ? from_real(1) : divided(from_real(1), factor);
  }
}
