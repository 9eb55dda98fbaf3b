// Floats by three products of halves (Ootomo and Yokota). It follows line.cl, and serves emulate.cl.
//
// Each line is scaled to the top of a half's range, and each value is split as high + low. A word holds two
// terms of k:
//
//     | high 0 | high 1 | low 0 | low 1 |
//
// With u = 2^-24, high + low is within 2u of the value unless low is denormal, and the product of two lows,
// which is left out, is within 4u of the values' product. So a term is wrong by little more than 8u.

#define TERM_LOSS 8.125f

int shift_for(int top, float norm) { return 14 - top; }

ushort half_bits(float value) {
  ushort bits;
  vstore_half_rte(value, 0, (half*)&bits);
  return bits;
}

float rounded_to_half(float value) {
  const ushort bits = half_bits(value);
  return vload_half(0, (const half*)&bits);
}

float absolute_loss(Bits x, int shift) {
  const float value = magnitude_of(x, shift);
  const float rest = value - rounded_to_half(value);
  const float lost = fabs(rest - rounded_to_half(rest));
  // A matrix unit takes a denormal half to be 2^-14, and cuts the 16 terms beside it 24 bits below that product.
  const float cut = value < 0x1p-14f && value > 0 ? 0x1p-33f : 0;
  return (lost > 0x1p-23f * value ? lost : 0) + cut;
}

float relative_loss(Bits x, int shift) {
  const float value = magnitude_of(x, shift);
  return rounded_to_half(value) == value ? 0 : TERM_LOSS;
}

void add_to_words(Bits x, Line line, int term, PACKED* words) {
  const float value = as_float(as_uint(magnitude_of(x, line.shift)) | (x & SIGN_BIT));
  words[0] |= ((ulong)half_bits(value - rounded_to_half(value)) << 32 | half_bits(value)) << 16 * term;
}

float result_of(float sum, uint plane) { return sum; }

void read_entry(global const float* results, ulong plane_stride, Line row, Line col, Entry* entry) {
  entry->value = as_uint(*results);
  entry->least = 0;
}
