#include "core/copy.hpp"

#include <cstring>

#if defined(__x86_64__) || defined(_M_X64)
#include <immintrin.h>

#include "platform/x86_features.hpp"
#elif defined(__aarch64__)
#include <arm_neon.h>
#endif

namespace hetero::detail {
namespace {

constexpr Index cache_line = 64;

// The hardware stops fetching ahead at each page, and at each line's end. `next` is the next line.
[[maybe_unused]] const char* ahead_of(const std::byte* from, Index at, Index bytes, const std::byte* next) {
  const Index ahead = at + std::min<Index>(4096, bytes);
  return reinterpret_cast<const char*>(ahead < bytes ? from + ahead : next + (ahead - bytes));
}

#if defined(__x86_64__) || defined(_M_X64)
void stream_narrow(const std::byte* from, std::byte* to, Index bytes, const std::byte* next) {
  for (Index at = 0; at < bytes; at += cache_line) {
    _mm_prefetch(ahead_of(from, at, bytes, next), _MM_HINT_T1);
    for (Index i = at; i < at + cache_line; i += sizeof(__m128i)) {
      _mm_stream_si128(reinterpret_cast<__m128i*>(to + i),
                       _mm_loadu_si128(reinterpret_cast<const __m128i*>(from + i)));
    }
  }
}

// clang-cl declares AVX-512's intrinsics only where a whole file is compiled for them.
#if defined(_MSC_VER)
constexpr auto stream_cache_lines = stream_narrow;
#else
// A whole cache line in one store keeps more of them in flight: a fifth faster on Sapphire Rapids.
[[gnu::target("avx512f")]] void stream_wide(const std::byte* from, std::byte* to, Index bytes,
                                            const std::byte* next) {
  for (Index at = 0; at < bytes; at += cache_line) {
    _mm_prefetch(ahead_of(from, at, bytes, next), _MM_HINT_T1);
    _mm512_stream_si512(reinterpret_cast<__m512i*>(to + at), _mm512_loadu_si512(from + at));
  }
}

void stream_cache_lines(const std::byte* from, std::byte* to, Index bytes, const std::byte* next) {
  (X86Features::of_this_cpu().avx512 ? stream_wide : stream_narrow)(from, to, bytes, next);
}
#endif

void finish_streaming() { _mm_sfence(); }
#elif defined(__aarch64__)
void stream_cache_lines(const std::byte* from, std::byte* to, Index bytes, const std::byte* next) {
  for (Index at = 0; at < bytes; at += cache_line) {
    __builtin_prefetch(ahead_of(from, at, bytes, next), 0, 2);
    const uint8x16x4_t line = vld1q_u8_x4(reinterpret_cast<const std::uint8_t*>(from + at));
    // Non-temporal stores have no intrinsic.
    asm volatile("stnp %q0, %q1, [%4]\n\tstnp %q2, %q3, [%4, 32]"
                 :
                 : "w"(line.val[0]), "w"(line.val[1]), "w"(line.val[2]), "w"(line.val[3]), "r"(to + at)
                 : "memory");
  }
}

// They are ordered as any other store is.
void finish_streaming() {}
#else
void stream_cache_lines(const std::byte* from, std::byte* to, Index bytes, const std::byte* /*next*/) {
  std::memcpy(to, from, bytes);
}

void finish_streaming() {}
#endif

void stream_line(const std::byte* from, std::byte* to, Index bytes, const std::byte* next) {
  const Index head = std::min<Index>(bytes, (0 - reinterpret_cast<std::uintptr_t>(to)) % cache_line);
  const Index tail = head + round_down(bytes - head, cache_line);
  std::memcpy(to, from, head);
  stream_cache_lines(from + head, to + head, tail - head, next);
  std::memcpy(to + tail, from + tail, bytes - tail);
}

}  // namespace

void stream_lines(const Lines& from, std::byte* to, Index pitch) {
  if (from.count > 1 && from.pitch == from.bytes && pitch == from.bytes)
    return stream_lines({from.data, from.total_bytes(), 1, from.total_bytes()}, to, 0);
  for (Index line = 0; line < from.count; ++line) {
    const std::byte* start = from.data + line * from.pitch;
    stream_line(start, to + line * pitch, from.bytes, start + from.pitch);
  }
  finish_streaming();
}

void stream_part(const Stack& from, Range part, std::byte* to) {
  const Lines& lines = from.lines;
  for (Index at = part.begin; at < part.end;) {
    const Index line = at / lines.bytes;
    const std::byte* start = lines.data + line / lines.count * from.stride + line % lines.count * lines.pitch;
    const Index offset = at % lines.bytes;
    const Index bytes = std::min(lines.bytes - offset, part.end - at);
    stream_line(start + offset, to + (at - part.begin), bytes,
                offset + bytes < lines.bytes ? start + offset + bytes : start + lines.pitch);
    at += bytes;
  }
  finish_streaming();
}

}  // namespace hetero::detail
