#include "core/copy.hpp"

#include <cstring>

#if defined(__SSE2__)
#include <emmintrin.h>
#endif

namespace hetero::detail {
namespace {

#if defined(__SSE2__)
constexpr Index cache_line = 64;

void stream_line(const std::byte* from, std::byte* to, Index bytes, const std::byte* next) {
  const Index head = std::min<Index>(bytes, -reinterpret_cast<std::uintptr_t>(to) % cache_line);
  std::memcpy(to, from, head);
  constexpr Index ahead = 2048;
  Index at = head;
  for (; at + cache_line <= bytes; at += cache_line) {
    __builtin_prefetch(at + ahead < bytes ? from + at + ahead : next + (at + ahead - bytes), 0, 2);
    for (Index i = at; i < at + cache_line; i += sizeof(__m128i)) {
      _mm_stream_si128(reinterpret_cast<__m128i*>(to + i),
                       _mm_loadu_si128(reinterpret_cast<const __m128i*>(from + i)));
    }
  }
  std::memcpy(to + at, from + at, bytes - at);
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
  for (Index line = 0; line < from.count; ++line) {
    const std::byte* start = from.data + line * from.pitch;
    stream_line(start, to + line * pitch, from.bytes, start + from.pitch);
  }
  finish_streaming();
}

void stream_part(const Lines& from, Range part, std::byte* to) {
  for (Index at = part.begin; at < part.end;) {
    const std::byte* start = from.data + at / from.bytes * from.pitch;
    const Index offset = at % from.bytes;
    const Index bytes = std::min(from.bytes - offset, part.end - at);
    stream_line(start + offset, to + at, bytes, start + from.pitch);
    at += bytes;
  }
  finish_streaming();
}

}  // namespace hetero::detail
