// C = A * B for many small matrices in one launch, which are read where they lie. It follows operand.cl.
//
// A work-group of GROUP x GROUP items computes one block of one C, and an item PER_ITEM x PER_ITEM elements of
// it, GROUP apart. GROUP terms of k stand in local memory at a time. Groups count blocks down each C, then
// across it, then the matrices:
//
//     matrix 0: | 0 | 2 |     matrix 1: | 4 | 6 |
//               | 1 | 3 |               | 5 | 7 |
//
// Each C is column-major, without gaps. Rows, depth and all strides count REALs.

#define SIDE (GROUP * PER_ITEM)
#define PITCH (SIDE + 1)

// Neighbouring items read neighbouring elements, whichever way the lines run.
void fetch(bool is_a, global const STORED* source, ulong outer_stride, ulong depth_stride, uint flags, uint first,
           uint outer, uint first_term, uint depth, local REAL* slot) {
  const uint near = get_local_id(0) % GROUP;
  const uint far = get_local_id(0) / GROUP;
  const uint p = outer_stride <= depth_stride ? far : near;
  UNROLLED for (uint part = 0; part < PER_ITEM; ++part) {
    const uint i = part * GROUP + (outer_stride <= depth_stride ? near : far);
    const bool inside = first + i < outer && first_term + p < depth;
    slot[p * PITCH + i] =
        inside ? source_value(is_a, source, outer_stride, depth_stride, flags, first + i, first_term + p) : 0;
  }
}

kernel __attribute__((reqd_work_group_size(GROUP * GROUP, 1, 1))) void multiply_batch(
    uint rows, uint cols, uint depth,
    global const STORED* a, ulong a_offset, ulong a_stride, ulong a_outer_stride, ulong a_depth_stride, uint a_flags,
    global const STORED* b, ulong b_offset, ulong b_stride, ulong b_outer_stride, ulong b_depth_stride, uint b_flags,
    global REAL* c) {
  local REAL slot_a[GROUP * PITCH];
  local REAL slot_b[GROUP * PITCH];
  const uint down = (rows + SIDE - 1) / SIDE;
  const uint across = (cols + SIDE - 1) / SIDE;
  const uint group = get_group_id(0);
  const uint row = group % down * SIDE;
  const uint col = group / down % across * SIDE;
  const ulong matrix = group / down / across;
  const uint item_row = get_local_id(0) % GROUP;
  const uint item_col = get_local_id(0) / GROUP;
  a += a_offset + matrix * a_stride;
  b += b_offset + matrix * b_stride;
  c += matrix * rows * cols;

  REAL sum[PER_ITEM * PER_ITEM];
  UNROLLED for (uint at = 0; at < PER_ITEM * PER_ITEM; ++at) sum[at] = 0;
  for (uint term = 0; term < depth; term += GROUP) {
    fetch(true, a, a_outer_stride, a_depth_stride, a_flags, row, rows, term, depth, slot_a);
    fetch(false, b, b_outer_stride, b_depth_stride, b_flags, col, cols, term, depth, slot_b);
    barrier(CLK_LOCAL_MEM_FENCE);
    UNROLLED for (uint p = 0; p < GROUP; ++p) {
      UNROLLED for (uint at = 0; at < PER_ITEM * PER_ITEM; ++at) {
        sum[at] += slot_a[p * PITCH + at % PER_ITEM * GROUP + item_row] *
                   slot_b[p * PITCH + at / PER_ITEM * GROUP + item_col];
      }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
  }

  UNROLLED for (uint at = 0; at < PER_ITEM * PER_ITEM; ++at) {
    const uint i = row + at % PER_ITEM * GROUP + item_row;
    const uint j = col + at / PER_ITEM * GROUP + item_col;
    if (i < rows && j < cols) c[i + (ulong)j * rows] = sum[at];
  }
}
