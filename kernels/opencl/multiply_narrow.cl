// Emulation's narrow products on any device, in floats, which hold them exactly. It follows residue.cl or
// pairs.cl. A and B are packed in slivers one block wide, and each plane of the results is column-major.
//
// A work-item computes 8 x 8 results, with no local memory and no barrier. It sums DEPTH words on their own,
// and then adds that to its totals, as the matrix-unit kernel does for pairs of halves.

#define ITEMS_M (BLOCK_M / 8)
#define THREADS (ITEMS_M * BLOCK_N / 8)

typedef JOIN(PACKED, 8) Words;
typedef JOIN(SUM, 8) Sums;

void add_outer_product(float8* sums, float8 column, float8 row) {
  float factors[8];
  vstore8(row, 0, factors);
  UNROLLED for (int j = 0; j < 8; ++j) sums[j] += column * factors[j];
}

#if WORD_INT8
float8 part_of(Words words, int part) { return convert_float8(as_int8(words << (24 - 8 * part)) >> 24); }

void add_products(float8* sums, Words a, Words b) {
  UNROLLED for (int part = 0; part < 4; ++part) add_outer_product(sums, part_of(a, part), part_of(b, part));
}
#else
float8 part_of(Words words, int part) {
  const ushort8 bits = convert_ushort8(words >> 16 * part & 0xffff);
  return vload_half8(0, (const half*)&bits);
}

void add_products(float8* sums, Words a, Words b) {
  UNROLLED for (int high = 0; high < 2; ++high) {
    add_outer_product(sums, part_of(a, high + 2), part_of(b, high));
    add_outer_product(sums, part_of(a, high), part_of(b, high + 2));
    add_outer_product(sums, part_of(a, high), part_of(b, high));
  }
}
#endif

kernel __attribute__((reqd_work_group_size(THREADS, 1, 1))) void multiply(
    global const PACKED* restrict packed_a, ulong a_offset, global const PACKED* restrict packed_b, ulong b_offset,
    uint depth, global RESULT* restrict c, uint ldc, uint accumulate GATE_PARAMETER) {
  RETURN_IF_GATE_IS_SHUT;
  const uint plane = get_group_id(2);
  const ulong row = get_group_id(0) * BLOCK_M;
  const ulong col = get_group_id(1) * BLOCK_N;
  const uint item_row = get_local_id(0) % ITEMS_M * 8;
  const uint item_col = get_local_id(0) / ITEMS_M * 8;
  global const PACKED* a = packed_a + a_offset + (row * PLANES + plane * BLOCK_M) * depth + item_row;
  global const PACKED* b = packed_b + b_offset + (col * PLANES + plane * BLOCK_N) * depth + item_col;

  Sums totals[8];
  UNROLLED for (int j = 0; j < 8; ++j) totals[j] = 0;
  for (uint p = 0; p < depth; p += DEPTH) {
    float8 sums[8];
    UNROLLED for (int j = 0; j < 8; ++j) sums[j] = 0;
    for (int word = 0; word < DEPTH; ++word, a += BLOCK_M, b += BLOCK_N) add_products(sums, vload8(0, a), vload8(0, b));
    UNROLLED for (int j = 0; j < 8; ++j) totals[j] += JOIN(convert_, JOIN(SUM, 8))(sums[j]);
  }

  SUM each[64];
  UNROLLED for (int j = 0; j < 8; ++j) vstore8(totals[j], j, each);
  c += row + item_row + (plane * get_num_groups(1) * BLOCK_N + col + item_col) * ldc;
  for (ulong at = 0; at < 64; ++at) c[at % 8 + at / 8 * ldc] = result_of(each[at], plane);
}
