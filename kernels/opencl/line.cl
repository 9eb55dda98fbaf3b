// What emulation knows of one line of a panel: a row of A, or a column of B. And a REAL taken apart in integer
// arithmetic, since the cards that gain from emulation are slow at doubles.

// A line is scaled by a power of two. All its floats are in those scaled units, and are upper bounds.
typedef struct {
  int top;    // the exponent of its largest value
  int shift;  // and that of the scale
  uint terms;  // that are not zero
  float sum;   // of the magnitudes, before or after conversion
  float largest;
  float lost_sum;  // what conversion lost of them, beyond the relative loss
  float lost_largest;
  float relative_loss;  // of any product with it, in units of roundoff; infinite if it cannot be converted
} Line;

#if DIGITS == 53
typedef ulong Bits;
#define BIAS 1023
#define bits_of(value) as_ulong(value)
#else
typedef uint Bits;
#define BIAS 127
#define bits_of(value) as_uint((float)(value))
#endif
#define real_of JOIN(as_, REAL)
#define SIGN_BIT ((Bits)1 << (8 * sizeof(Bits) - 1))
#define HIDDEN_BIT ((Bits)1 << (DIGITS - 1))

bool is_zero(Bits x) { return (x & ~SIGN_BIT) == 0; }
int exponent_of(Bits x) { return (int)((x & ~SIGN_BIT) >> (DIGITS - 1)) - BIAS; }
Bits significand_of(Bits x) { return (x & (HIDDEN_BIT - 1)) | HIDDEN_BIT; }
bool is_normal_exponent(int exponent) { return exponent > -BIAS && exponent <= BIAS; }

// |x| * 2^shift, cut to 24 bits, for a normal x or zero. What is too small to matter is raised, and so never
// underflows to a loss of nothing.
float magnitude_of(Bits x, int shift) {
  const int exponent = clamp(exponent_of(x) + shift, -60, 126);
  return is_zero(x) ? 0 : as_float((uint)(exponent + 127) << 23 | ((uint)(x >> (DIGITS - 24)) & 0x7fffff));
}

// An entry of the product of two scaled lines.
typedef struct {
  Bits value;
  float least;  // no more than the sum of its terms' magnitudes
} Entry;
