// Packs a panel of A or B for a multiply kernel. Transposition, conjugation, ragged edges and conversion all
// end here. "Outer" is the side that the panel shares with C. Outer and depth are padded with zeros.
// A stride that runs backwards wraps around.
//
// A panel is a row of slivers, SLIVER_M (A) or SLIVER_N (B) wide, each holding its whole depth:
//
//     sliver 0: | k = 0: outer 0 1 2 ... | k = 1: outer 0 1 2 ... | ...     sliver 1: ...
//
// A term in that picture is a word, of type PACKED, which holds WORD_TERMS terms of k. With FRAGMENTS, each 8
// words are stored as the matrix units read them: see multiply_matrix_unit.cl. `padded_depth` counts words.
//
// It follows operand.cl. PATCH is the side of the square that one work-item packs.

ulong packed_position(bool is_a, uint i, uint p, uint depth) {
  return word_position(is_a, is_a ? SLIVER_M : SLIVER_N, FRAGMENTS, sizeof(PACKED), i, p, depth);
}

// The word that begins at term p, which is less than `depth`.
PACKED word_at(bool is_a, global const STORED* source, ulong outer_stride, ulong depth_stride, uint flags, uint i,
               uint p, uint depth) {
#if WORD_TERMS == 2
  source += i * outer_stride + p * depth_stride;
  return source[0] | (p + 1 < depth ? (uint)source[depth_stride] << 16 : 0);
#else
  const REAL value = source_value(is_a, source, outer_stride, depth_stride, flags, i, p);
#if WORD_TF32
  const float rounded = rounded_to_tf32(value);
  return isnan(value) ? NAN : rounded;
#else
  return value;
#endif
#endif
}

// A patch with nothing to pad or convert, in loops plain enough for a CPU's compiler to vectorise.
#define COPY_PATCH(width, outer_stride, depth_stride)                                          \
  for (uint s = 0; s < PATCH; s += (width)) {                                            \
    for (ulong p = 0; p < PATCH; ++p) {                                                  \
      _Pragma("unroll") for (ulong i = 0; i < (width); ++i) {                                  \
        to[(ulong)s * padded_depth + p * (width) + i] =                                        \
            widened(from + ((s + i) * (outer_stride) + p * (depth_stride)));                   \
      }                                                                                        \
    }                                                                                          \
  }

void copy_patch(bool is_a, global const STORED* restrict from, ulong outer_stride, ulong depth_stride,
                global PACKED* restrict to, uint padded_depth) {
  if (outer_stride == 1) {
    if (is_a) COPY_PATCH(SLIVER_M, 1, depth_stride) else COPY_PATCH(SLIVER_N, 1, depth_stride)
  } else {
    if (is_a) COPY_PATCH(SLIVER_M, outer_stride, 1) else COPY_PATCH(SLIVER_N, outer_stride, 1)
  }
}

void pack_patch(bool is_a, global const STORED* source, ulong outer_stride, ulong depth_stride, uint outer,
                uint depth, uint flags, global PACKED* panel, uint padded_outer, uint padded_depth) {
  const uint i0 = get_global_id(0) * PATCH;
  const uint p0 = get_global_id(1) * PATCH;
  if (!FRAGMENTS && PATCH >= SLIVER_M && PATCH >= SLIVER_N && flags == 0 && (outer_stride == 1 || depth_stride == 1) &&
      i0 + PATCH <= outer && p0 + PATCH <= depth) {
    copy_patch(is_a, source + i0 * outer_stride + p0 * depth_stride, outer_stride, depth_stride,
               panel + packed_position(is_a, i0, p0, padded_depth), padded_depth);
    return;
  }
  for (uint p = p0; p < min(p0 + PATCH, padded_depth); ++p) {
    for (uint i = i0; i < min(i0 + PATCH, padded_outer); ++i) {
      const bool inside = i < outer && p * WORD_TERMS < depth;
      panel[packed_position(is_a, i, p, padded_depth)] =
          inside ? word_at(is_a, source, outer_stride, depth_stride, flags, i, p * WORD_TERMS, depth) : 0;
    }
  }
}

kernel void pack_a(global const STORED* source, ulong source_offset, ulong outer_stride, ulong depth_stride,
                   uint outer, uint depth, uint flags, global PACKED* panel, ulong offset, uint padded_outer,
                   uint padded_depth) {
  pack_patch(true, source + source_offset, outer_stride, depth_stride, outer, depth, flags, panel + offset,
             padded_outer, padded_depth);
}

kernel void pack_b(global const STORED* source, ulong source_offset, ulong outer_stride, ulong depth_stride,
                   uint outer, uint depth, uint flags, global PACKED* panel, ulong offset, uint padded_outer,
                   uint padded_depth) {
  pack_patch(false, source + source_offset, outer_stride, depth_stride, outer, depth, flags, panel + offset,
             padded_outer, padded_depth);
}
