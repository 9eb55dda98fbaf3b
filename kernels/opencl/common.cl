// What every program begins with.

#if USES_FP64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif

#define JOIN_NOW(a, b) a##b
#define JOIN(a, b) JOIN_NOW(a, b)
#define UNROLLED _Pragma("unroll")

// How emulation has fared in one step. The device decides by it what to do natively, so the host never waits.
typedef struct {
  uint emulates;        // until most launches have failed
  uint redoes_launch;   // the latest launch is done natively
  uint redoes_entries;  // or so many of its entries are
  uint failed;          // entries of the running launch
  uint launches;
  uint failed_launches;
  float redone;  // terms of k, on average over the open tile's entries
} Tally;

// Under emulation, a multiply kernel runs only if the tally's field GATE is set.
#ifdef GATE
#define GATE_PARAMETER , global const Tally* tally
#define RETURN_IF_GATE_IS_SHUT if (!tally->GATE) return
#else
#define GATE_PARAMETER
#define RETURN_IF_GATE_IS_SHUT
#endif

// Where a word of a packed panel lies; see pack.cl. `width` is that of a sliver, and `depth` counts words.
ulong word_position(bool is_a, uint width, bool fragments, uint word_bytes, uint i, uint p, uint depth) {
  const ulong sliver = (ulong)(i / width * width) * depth;
  if (!fragments) return sliver + (ulong)p * width + i % width;
  const uint per_vector = 16 / word_bytes;
  const uint lane = (is_a ? i % 16 / 2 : i % 8) * 4 + p % 4;
  const uint value = is_a ? i % 2 + p % 8 / 4 * 2 : p % 8 / 4 + i % 16 / 8 * 2;
  const uint fragment = p / 8 * (width / 16) + i % width / 16;
  return sliver + fragment * 128 + (value / per_vector * 32 + lane) * per_vector + value % per_vector;
}
