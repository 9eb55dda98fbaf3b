// Reads A or B as it lay in the caller's memory. "Outer" is the side that it shares with C.
//
// A complex product is read as a real one. Each element of A becomes 2 x 2 values, and each of B 2 x 1:
//
//     | re(a)  -im(a) |   | re(b) |   | re(ab) |
//     | im(a)   re(a) | * | im(b) | = | im(ab) |
//
// Parameters: REAL, the type of the sums; STORED_F16 or STORED_BF16, if the matrices are not of that type.

#define PACK_COMPLEX 1
#define PACK_CONJUGATE 2

#if STORED_F16
typedef ushort STORED;
REAL widened(global const STORED* at) { return vload_half(0, (global const half*)at); }
#elif STORED_BF16
typedef ushort STORED;
REAL widened(global const STORED* at) { return as_float((uint)*at << 16); }
#else
typedef REAL STORED;
REAL widened(global const STORED* at) { return *at; }
#endif

// Strides count reals.
REAL source_value(bool is_a, global const STORED* source, ulong outer_stride, ulong depth_stride, uint flags,
                  uint i, uint p) {
  if (!(flags & PACK_COMPLEX)) return widened(source + (i * outer_stride + p * depth_stride));
  const uint imaginary = is_a ? (i ^ p) % 2 : p % 2;
  const REAL value = widened(source + ((is_a ? i / 2 : i) * outer_stride + p / 2 * depth_stride + imaginary));
  const bool negated = (is_a && i % 2 == 0) != ((flags & PACK_CONJUGATE) != 0);
  return imaginary && negated ? -value : value;
}
