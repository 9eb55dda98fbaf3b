// Full precision from narrow products, with a proof for each entry. It follows residue.cl or pairs.cl.
//
//     for each panel:    native pack -> measure -> convert                 to PLANES narrow panels
//     for each launch:   narrow multiply -> prove -> decide -+->  redo -> finish, if few entries failed
//                                                            +->  native multiply, if many did
//
// The native panel stays beside the narrow ones, for what has to be redone. NATIVE is its type, and the
// parameters that begin so give its layout. Sizes count real rows and real terms of k.

// Far more than all the rounding in the bounds, which are floats.
#define SAFETY 1.01f
#define ROUNDOFF (DIGITS == 53 ? 0x1p-53f : 0x1p-24f)
// A lone entry takes about fifty times as long as one of a whole launch does.
#define ENTRIES_PER_FAILURE 128

typedef struct {
  global const NATIVE* words;
  bool is_a;
  uint depth;
} NativePanel;

NATIVE native_at(NativePanel panel, uint i, uint p) {
  return panel.words[panel.is_a ? word_position(true, NATIVE_SLIVER_M, NATIVE_FRAGMENTS, sizeof(NATIVE), i, p, panel.depth)
                                : word_position(false, NATIVE_SLIVER_N, NATIVE_FRAGMENTS, sizeof(NATIVE), i, p, panel.depth)];
}

// The three parts of a panel lie in one buffer, at offsets in bytes.
#define PART(type, panel, offset) ((global type*)((panel) + (offset)))

kernel void begin(global Tally* tally, uint emulates) {
  const Tally fresh = {emulates, 0, 0, 0, 0, 0, 0};
  *tally = fresh;
}

// STRANDS work-items share a line. Each gets the sums of x and y over them all, and the greatest z and w.
float4 over_line(float4 own, local float4* shared) {
#if STRANDS > 1
  const uint strand = get_local_id(1);
  shared += get_local_id(0);
  barrier(CLK_LOCAL_MEM_FENCE);
  shared[strand * LINES] = own;
  for (uint distance = STRANDS / 2; distance > 0; distance /= 2) {
    barrier(CLK_LOCAL_MEM_FENCE);
    if (strand < distance) {
      const float4 other = shared[(strand + distance) * LINES];
      own = (float4)(own.xy + other.xy, fmax(own.zw, other.zw));
      shared[strand * LINES] = own;
    }
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  own = shared[0];
#endif
  return own;
}

kernel __attribute__((reqd_work_group_size(LINES, STRANDS, 1))) void measure(
    global const Tally* tally, uint is_a, uint outer, global uchar* panel, ulong native_offset, uint native_depth,
    ulong lines_offset) {
  local float4 shared[LINES * STRANDS];
  const NativePanel native = {PART(NATIVE, panel, native_offset), is_a, native_depth};
  const uint i = get_global_id(0);
  const uint depth = i < outer && tally->emulates ? native_depth : 0;
#define FOR_EACH_VALUE for (uint p = get_local_id(1); p < depth; p += STRANDS)

  float4 found = (float4)(0, 0, -BIAS, 0);
  FOR_EACH_VALUE {
    const Bits x = bits_of(native_at(native, i, p));
    found.x += !is_zero(x);
    found.y += !is_zero(x) && !is_normal_exponent(exponent_of(x));
    found.z = fmax(found.z, exponent_of(x));
  }
  found = over_line(found, shared);
  const int top = found.z;

  float4 sizes = 0;
  FOR_EACH_VALUE {
    const float size = magnitude_of(bits_of(native_at(native, i, p)), -top);
    sizes.xy += (float2)(size, size * size);
  }
  sizes = over_line(sizes, shared);
  const int shift = shift_for(top, fmax(1, sqrt(sizes.y)));

  float4 losses = 0;
  FOR_EACH_VALUE {
    const Bits x = bits_of(native_at(native, i, p));
    const float lost = absolute_loss(x, shift);
    losses.x += lost;
    losses.zw = fmax(losses.zw, (float2)(lost, relative_loss(x, shift)));
  }
  losses = over_line(losses, shared);

  const float scale = ldexp(1.0f, top + shift);
  const Line line = {top,       shift,    (uint)found.x, sizes.x * scale + losses.x,
                     2 * scale, losses.x, losses.z,      found.y > 0 ? INFINITY : losses.w};
  if (get_local_id(1) == 0) PART(Line, panel, lines_offset)[i] = line;
}

// A work-item makes one word of each plane. The planes of a sliver follow one another, as if it were deeper.
kernel void convert(global const Tally* tally, uint is_a, global uchar* panel, ulong native_offset, uint native_depth,
                    ulong lines_offset, ulong planes_offset) {
  if (!tally->emulates) return;
  const NativePanel native = {PART(NATIVE, panel, native_offset), is_a, native_depth};
  const uint i = get_global_id(0);
  const uint word = get_global_id(1);
  const uint depth = get_global_size(1);
  const Line line = PART(Line, panel, lines_offset)[i];
  PACKED words[PLANES] = {0};
  UNROLLED for (int term = 0; term < WORD_TERMS; ++term) {
    const uint p = word * WORD_TERMS + term;
    const bool has_value = p < native_depth && line.terms > 0 && isfinite(line.relative_loss);
    add_to_words(has_value ? bits_of(native_at(native, i, p)) : 0, line, term, words);
  }
  const ulong first = is_a ? word_position(true, BLOCK_M, FRAGMENTS, sizeof(uint), i, word, PLANES * depth)
                           : word_position(false, BLOCK_N, FRAGMENTS, sizeof(uint), i, word, PLANES * depth);
#if FRAGMENTS && WORD_F16_PAIRS
  // All of a fragment's highs, and then its lows: see multiply_matrix_unit.cl.
  global uint* high = PART(uint, panel, planes_offset) + first + first / 128 * 128;
  high[0] = words[0];
  high[128] = words[0] >> 32;
#else
  UNROLLED for (uint plane = 0; plane < PLANES; ++plane) {
    PART(PACKED, panel, planes_offset)[first + plane * depth * (is_a ? BLOCK_M : BLOCK_N)] = words[plane];
  }
#endif
}

// What one line's absolute losses can add up to, in a product with another.
float error_from(Line own, Line other) { return fmin(own.lost_largest * other.sum, own.lost_sum * other.largest); }

float least_norm(Line line) { return fmax(line.largest / 2, (line.sum - line.lost_sum) / SAFETY / sqrt((float)line.terms)); }

// For t nonzero terms, conversion may move the entry by sqrt(t - 1) * ROUNDOFF * |A||B|.
// Judged `by_norm`, the bound is sqrt(depth - 1) * ROUNDOFF times the norms of the two lines.
bool is_within_bound(Entry entry, Line row, Line col, uint depth, bool by_norm) {
  const float error = SAFETY * (error_from(row, col) + error_from(col, row));
  const float relative_loss = fmax(row.relative_loss, col.relative_loss);
  if (by_norm) return error <= (sqrt(depth - 1.0f) - relative_loss) * ROUNDOFF * least_norm(row) * least_norm(col);
  const float least = fmax(0, fmax(entry.least, magnitude_of(entry.value, 0) / SAFETY - error));
  // No more than t: the values of the two lines must meet so often, and fewer terms could not add up to `least`.
  const float terms = fmax(max(1, (int)(row.terms + col.terms - depth)), least / row.largest / col.largest);
  const float allowed = sqrt(terms - 1) - relative_loss;
  return allowed >= 0 && error <= allowed * ROUNDOFF * least;
}

// False if the entry has to be redone.
__attribute__((always_inline)) bool is_proved(global const RESULT* results, ulong plane_stride, Line row, Line col,
                                              uint depth, bool by_norm, REAL* value) {
  *value = 0;
  if (isinf(row.relative_loss) || isinf(col.relative_loss)) return false;
  if (row.terms == 0 || col.terms == 0) return true;
  Entry entry;
  read_entry(results, plane_stride, row, col, &entry);
  const int unscale = -row.shift - col.shift;
  const bool may_overflow = ilogb(row.sum * col.largest) + unscale >= BIAS - 1;
  if (may_overflow || !is_within_bound(entry, row, col, depth, by_norm)) return false;
  if (is_zero(entry.value)) return true;
  *value = real_of(entry.value + ((Bits)unscale << (DIGITS - 1)));
  return is_normal_exponent(exponent_of(entry.value) + unscale);
}

// After a launch's planes, their buffer holds the entries' values, and then the places of those that failed.
#define VALUES ((global REAL*)(results + PLANES * plane_stride))
#define FAILURES ((global uint*)(VALUES + plane_stride))

// Here and in finish, a work-item takes a few columns: a GPU starts work-groups slower than these would end.
kernel void prove(global Tally* tally, uint rows, uint cols, uint ld, global RESULT* results, ulong plane_stride,
                  global uchar* a, ulong a_lines, global uchar* b, ulong b_lines, uint depth, uint by_norm) {
  const uint i = get_global_id(0);
  if (!tally->emulates || i >= rows) return;
  const Line row = PART(Line, a, a_lines)[i];
  for (uint j = get_global_id(1); j < cols; j += get_global_size(1)) {
    const uint place = i + j * ld;
    REAL value;
    if (!is_proved(results + place, plane_stride, row, PART(Line, b, b_lines)[j], depth, by_norm, &value)) {
      const uint earlier = atomic_inc(&tally->failed);
      if (earlier < rows * cols / ENTRIES_PER_FAILURE) FAILURES[earlier] = place;
    }
    VALUES[place] = value;
  }
}

kernel void decide(global Tally* tally, uint entries, uint depth) {
  Tally now = *tally;
  now.redoes_launch = !now.emulates || now.failed > entries / ENTRIES_PER_FAILURE;
  now.redone += now.redoes_launch ? depth : (float)now.failed / entries * depth;
  now.redoes_entries = now.redoes_launch ? 0 : now.failed;
  now.failed = 0;
  now.launches += 1;
  now.failed_launches += now.redoes_launch;
  if (now.failed_launches >= 2 && 2 * now.failed_launches > now.launches) now.emulates = 0;
  *tally = now;
}

// A work-group shares each entry, since all that follows waits for the last one.
kernel __attribute__((reqd_work_group_size(REDO_STRANDS, 1, 1))) void redo(
    global const Tally* tally, uint ld, global RESULT* results, ulong plane_stride, global uchar* a, ulong a_native,
    global uchar* b, ulong b_native, uint native_depth) {
  local NATIVE sums[REDO_STRANDS];
  const NativePanel left = {PART(NATIVE, a, a_native), true, native_depth};
  const NativePanel right = {PART(NATIVE, b, b_native), false, native_depth};
  for (uint failure = get_group_id(0); failure < tally->redoes_entries; failure += get_num_groups(0)) {
    const uint place = FAILURES[failure];
    NATIVE sum = 0;
    for (uint p = get_local_id(0); p < native_depth; p += REDO_STRANDS)
      sum += native_at(left, place % ld, p) * native_at(right, place / ld, p);
#if REDO_STRANDS > 1
    barrier(CLK_LOCAL_MEM_FENCE);
    sums[get_local_id(0)] = sum;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int strand = 1; strand < REDO_STRANDS && get_local_id(0) == 0; ++strand) sum += sums[strand];
#endif
    if (get_local_id(0) == 0) VALUES[place] = sum;
  }
}

kernel void finish(global const Tally* tally, uint rows, uint cols, uint ld, global RESULT* results, ulong plane_stride,
                   global REAL* c, uint accumulate) {
  const uint i = get_global_id(0);
  if (tally->redoes_launch || i >= rows) return;
  for (uint j = get_global_id(1); j < cols; j += get_global_size(1)) {
    const uint place = i + j * ld;
    c[place] = accumulate ? c[place] + VALUES[place] : VALUES[place];
  }
}

kernel void end_tile(global Tally* tally, global float* redone) {
  *redone = tally->redone;
  tally->redone = 0;
}
