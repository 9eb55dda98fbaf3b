// Doubles by int8 (Ozaki, Uchino and Imamura's scheme II). It follows line.cl, and serves emulate.cl.
//
// Each line is scaled and rounded to integers, with a norm below 2^NORM_BITS. A product of two lines is then
// less than a third of the moduli's product, so its residues determine it (the Chinese remainder theorem):
//
//     plane 0 ... MODULI - 1    the integers modulo each number, from -128 to 127
//     plane MODULI              the magnitudes, rounded down to 7 bits: their product bounds |A||B| from below
//
// The host supplies the tables. With P the moduli's product, weights[i] is the number below P that is 1 modulo
// moduli[i] and 0 modulo the others; it and P come as four 32-bit limbs, and fractions[i] is its ratio to P.

#define MODULI (PLANES - 1)
#define NORM_BITS 58

// `norm` is that of the line times 2^-top.
int shift_for(int top, float norm) { return NORM_BITS - 1 - ilogb(norm) - top; }

// How many of the significand's bits lie below the units' place.
int bits_cut_from(Bits x, int shift) { return min(DIGITS - 1 - exponent_of(x) - shift, 63); }

float absolute_loss(Bits x, int shift) {
  const int cut = bits_cut_from(x, shift);
  return cut > 0 && significand_of(x) << (64 - cut) != 0 ? min(0.5f, magnitude_of(x, shift)) : 0;
}

float relative_loss(Bits x, int shift) { return 0; }

long rounded(Bits x, int shift) {
  const int cut = bits_cut_from(x, shift);
  const long size = cut > 0 ? ((significand_of(x) >> (cut - 1)) + 1) >> 1 : significand_of(x) << -cut;
  return is_zero(x) ? 0 : (x & SIGN_BIT) != 0 ? -size : size;
}

// Sets one term of k in the word of each plane.
void add_to_words(Bits x, Line line, int term, PACKED* words) {
  const long whole = rounded(x, line.shift);
  const int low = whole & 0xfffff;
  const int middle = whole >> 20 & 0xfffff;
  const int high = whole >> 40;
  UNROLLED for (int plane = 0; plane < MODULI; ++plane) {
    const int modulus = moduli[plane];
    const int of_middle = (1 << 20) % modulus;
    // The last term keeps it positive.
    const uint congruent = low + middle * of_middle + high * (of_middle * of_middle % modulus) + (modulus << 19);
    const uint residue = congruent % modulus;
    words[plane] |= ((residue < 128 ? residue : residue - modulus) & 0xff) << 8 * term;
  }
  words[MODULI] |= (uint)magnitude_of(x, 6 - line.top) << 8 * term;
}

// A sum lies within 2^29 of zero. That of magnitudes is kept as a float with 3 bits of fraction, rounded down.
uchar result_of(int sum, uint plane) {
  if (plane == MODULI) return sum == 0 ? 0 : (as_uint(convert_float_rtz(sum)) >> 20) - (126 << 3);
  return (uint)(sum + (moduli[plane] << 22)) % moduli[plane];
}

// Of a 128-bit integer in two's complement, to nearest.
Bits nearest_double(ulong high, ulong low) {
  const Bits sign = high & SIGN_BIT;
  if (sign != 0) {
    high = ~high + (low == 0);
    low = -low;
  }
  if ((high | low) == 0) return 0;
  const int zeros = high != 0 ? clz(high) : 64 + clz(low);
  // The last bit stands for all that follow.
  const ulong leading = high != 0 ? high << zeros | low >> (64 - zeros) | (low << zeros != 0) : low << (zeros - 64);
  const ulong kept = leading >> 11;
  const ulong up = ((leading & 0x7ff) + (kept & 1) + 0x3ff) >> 11;
  return sign | (((ulong)(BIAS + 126 - zeros) << 52) + kept + up);
}

void read_entry(global const uchar* results, ulong plane_stride, Line row, Line col, Entry* entry) {
  ulong sums[4] = {0, 0, 0, 0};
  float multiples = 0;
  UNROLLED for (int plane = 0; plane < MODULI; ++plane) {
    const uint residue = results[plane * plane_stride];
    multiples += residue * fractions[plane];
    UNROLLED for (int limb = 0; limb < 4; ++limb) sums[limb] += (ulong)residue * weights[plane][limb];
  }
  // It is within a third of a whole number, and wrong by less than a hundredth.
  const uint multiple = (uint)(multiples + 0.5f);
  long carry = 0;
  UNROLLED for (int limb = 0; limb < 4; ++limb) {
    carry += (long)(sums[limb] - (ulong)multiple * moduli_product[limb]);
    sums[limb] = (uint)carry;
    carry >>= 32;
  }
  const uint code = results[MODULI * plane_stride];
  const int unit = row.top + row.shift + col.top + col.shift - 12;
  entry->value = nearest_double(sums[3] << 32 | sums[2], sums[1] << 32 | sums[0]);
  entry->least = code == 0 ? 0 : as_float((code + ((126 + unit) << 3)) << 20);
}
