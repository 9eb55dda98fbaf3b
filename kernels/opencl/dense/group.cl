// What the items of a work-group find together. Each function needs local memory that no item is still reading.

typedef struct {
  SIZE size;  // the bits of a magnitude, which are in the same order; -1 for no offer
  int place;
  int row;
} Offer;

// As in LAPACK, the first of equals wins.
bool beats(Offer a, Offer b) { return a.size > b.size || (a.size == b.size && a.place < b.place); }

// The best of the first `count` items' offers, for all the items.
Offer best_of(Offer own, int count, local Offer* offers) {
  offers[ITEM] = own;
  barrier(CLK_LOCAL_MEM_FENCE);
  while (count > 1) {
    const int stride = (count + 3) / 4;
    if (ITEM < stride) {
      UNROLLED for (int turn = 1; turn < 4; ++turn) {
        const int index = ITEM + turn * stride;
        const Offer other = offers[index < count ? index : ITEM];
        if (beats(other, own)) own = other;
      }
      offers[ITEM] = own;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    count = stride;
  }
  return offers[0];
}

// The panels that wait for memory give neighbouring rows to LANES items, and share each row among PARTS.
#define PARTS 4
#define LANES (GROUP / PARTS)
#define LANE (ITEM % LANES)
#define PART (ITEM / LANES)

// These two are for all the items. `shared` has GROUP + SIDE.
REAL greatest(REAL own, local REAL* shared) {
  shared[ITEM] = own;
  barrier(CLK_LOCAL_MEM_FENCE);
  if (ITEM < SIDE) {
    UNROLLED_ON_GPU for (int turn = 1; turn < SIDE; ++turn) own = fmax(own, shared[ITEM + turn * SIDE]);
    shared[GROUP + ITEM] = own;
  }
  barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
  UNROLLED_ON_GPU for (int turn = 0; turn < SIDE; ++turn) own = fmax(own, shared[GROUP + turn]);
  return own;
}

REAL total(REAL own, local REAL* shared) {
  shared[ITEM] = own;
  barrier(CLK_LOCAL_MEM_FENCE);
  if (ITEM < SIDE) {
    UNROLLED_ON_GPU for (int turn = 1; turn < SIDE; ++turn) own += shared[ITEM + turn * SIDE];
    shared[GROUP + ITEM] = own;
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  own = 0;
  UNROLLED_ON_GPU for (int turn = 0; turn < SIDE; ++turn) own += shared[GROUP + turn];
  return own;
}

// For all the items of a lane. `shared` has GROUP.
Number over_parts(Number own, local Number* shared) {
  shared[ITEM] = own;
  barrier(CLK_LOCAL_MEM_FENCE);
  return shared[LANE] + shared[LANE + LANES] + shared[LANE + 2 * LANES] + shared[LANE + 3 * LANES];
}

// Each item has a number for each of the columns PART, PART + PARTS and so on, of PANEL in all. An item below PANEL gets
// the sum of its column. The lanes go in two halves, since local memory may not hold them all.
#define EACH (PANEL / PARTS)
#define OVER_LANES_SIZE (PANEL * (LANES / 2 + 1))
Number over_lanes(const Number* own, local Number* shared) {
#define SUM_OF(col, lane) shared[(col) * (LANES / 2 + 1) + (lane)]
  if (LANE >= LANES / 2) {
    UNROLLED for (int q = 0; q < EACH; ++q) SUM_OF(PART + q * PARTS, LANE - LANES / 2) = own[q];
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  if (LANE < LANES / 2) {
    UNROLLED for (int q = 0; q < EACH; ++q) SUM_OF(PART + q * PARTS, LANE) += own[q];
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  Number sums[2] = {from_real(0), from_real(0)};
  if (ITEM < PANEL) {
    UNROLLED_ON_GPU for (int lane = 0; lane < LANES / 2; ++lane) sums[lane % 2] += SUM_OF(ITEM, lane);
  }
  return sums[0] + sums[1];
}
