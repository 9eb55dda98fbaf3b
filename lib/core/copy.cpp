#include "core/copy.hpp"

#include <cstring>

#if defined(__x86_64__)
#include <immintrin.h>
#endif

namespace hetero::detail {
namespace {

#if defined(__x86_64__)
constexpr Index cache_line = 64;

// The hardware stops fetching ahead at each page, and at each line's end. `next` is the next line.
[[gnu::always_inline]] inline void fetch_ahead(const std::byte* from, Index at, Index bytes,
                                               const std::byte* next) {
  const Index ahead = at + std::min<Index>(4096, bytes);
  __builtin_prefetch(ahead < bytes ? from + ahead : next + (ahead - bytes), 0, 2);
}

void stream_narrow(const std::byte* from, std::byte* to, Index bytes, const std::byte* next) {
  for (Index at = 0; at < bytes; at += cache_line) {
    fetch_ahead(from, at, bytes, next);
    for (Index i = at; i < at + cache_line; i += sizeof(__m128i)) {
      _mm_stream_si128(reinterpret_cast<__m128i*>(to + i),
                       _mm_loadu_si128(reinterpret_cast<const __m128i*>(from + i)));
    }
  }
}

// A whole cache line in one store keeps more of them in flight: a fifth faster on Sapphire Rapids.
[[gnu::target("avx512f")]] void stream_wide(const std::byte* from, std::byte* to, Index bytes,
                                            const std::byte* next) {
  for (Index at = 0; at < bytes; at += cache_line) {
    fetch_ahead(from, at, bytes, next);
    _mm512_stream_si512(reinterpret_cast<__m512i*>(to + at), _mm512_loadu_si512(from + at));
  }
}

void stream_line(const std::byte* from, std::byte* to, Index bytes, const std::byte* next) {
  const Index head = std::min<Index>(bytes, -reinterpret_cast<std::uintptr_t>(to) % cache_line);
  const Index tail = head + round_down(bytes - head, cache_line);
  std::memcpy(to, from, head);
  (__builtin_cpu_supports("avx512f") ? stream_wide : stream_narrow)(from + head, to + head, tail - head,
                                                                    next);
  std::memcpy(to + tail, from + tail, bytes - tail);
}

void finish_streaming() { _mm_sfence(); }
#else
void stream_line(const std::byte* from, std::byte* to, Index bytes, const std::byte* /*next*/) {
  std::memcpy(to, from, bytes);
}

void finish_streaming() {}
#endif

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
