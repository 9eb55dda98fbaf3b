#include "core/copy.hpp"

#include <cstring>

#include "core/non_finite.hpp"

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

// Each copy below takes an ExponentProbe, and then returns whether that found anything; or else this.
struct NoProbe {};

template <class Probe>
constexpr bool probes = std::is_same_v<Probe, ExponentProbe>;

template <class Probe>
bool copy_plainly(const std::byte* from, std::byte* to, Index bytes, [[maybe_unused]] Probe probe) {
  std::memcpy(to, from, bytes);
  if constexpr (probes<Probe>) return probe.finds_non_finite(from, bytes);
  return false;
}

#if defined(__x86_64__) || defined(_M_X64)
template <class Probe>
bool stream_narrow(const std::byte* from, std::byte* to, Index bytes, const std::byte* next,
                   [[maybe_unused]] Probe probe) {
  using Words [[gnu::vector_size(16)]] = std::uint64_t;
  [[maybe_unused]] Words carried{};
  for (Index at = 0; at < bytes; at += cache_line) {
    _mm_prefetch(ahead_of(from, at, bytes, next), _MM_HINT_T1);
    for (Index i = at; i < at + cache_line; i += sizeof(__m128i)) {
      const __m128i words = _mm_loadu_si128(reinterpret_cast<const __m128i*>(from + i));
      _mm_stream_si128(reinterpret_cast<__m128i*>(to + i), words);
      if constexpr (probes<Probe>) carried |= (Words(words) & probe.exponents) + probe.ones;
    }
  }
  if constexpr (probes<Probe>) return probe.shows_non_finite(carried[0] | carried[1]);
  return false;
}

// clang-cl declares AVX-512's intrinsics only where a whole file is compiled for them.
#if !defined(_MSC_VER)
// A whole cache line in one store keeps more of them in flight: a fifth faster on Sapphire Rapids.
template <class Probe>
[[gnu::target("avx512f")]] bool stream_wide(const std::byte* from, std::byte* to, Index bytes,
                                            const std::byte* next, [[maybe_unused]] Probe probe) {
  using Words [[gnu::vector_size(64)]] = std::uint64_t;
  [[maybe_unused]] Words carried{};
  for (Index at = 0; at < bytes; at += cache_line) {
    _mm_prefetch(ahead_of(from, at, bytes, next), _MM_HINT_T1);
    const __m512i words = _mm512_loadu_si512(from + at);
    _mm512_stream_si512(reinterpret_cast<__m512i*>(to + at), words);
    if constexpr (probes<Probe>) carried |= (Words(words) & probe.exponents) + probe.ones;
  }
  if constexpr (probes<Probe>) {
    std::uint64_t joined = 0;
    for (int lane = 0; lane < 8; ++lane) joined |= carried[lane];
    return probe.shows_non_finite(joined);
  }
  return false;
}
#endif

template <class Probe>
bool stream_cache_lines(const std::byte* from, std::byte* to, Index bytes, const std::byte* next,
                        Probe probe) {
#if !defined(_MSC_VER)
  if (X86Features::of_this_cpu().avx512) return stream_wide(from, to, bytes, next, probe);
#endif
  return stream_narrow(from, to, bytes, next, probe);
}

void finish_streaming() { _mm_sfence(); }
#elif defined(__aarch64__)
template <class Probe>
bool stream_cache_lines(const std::byte* from, std::byte* to, Index bytes, const std::byte* next,
                        [[maybe_unused]] Probe probe) {
  [[maybe_unused]] uint64x2_t carried{};
  for (Index at = 0; at < bytes; at += cache_line) {
    __builtin_prefetch(ahead_of(from, at, bytes, next), 0, 2);
    const uint8x16x4_t line = vld1q_u8_x4(reinterpret_cast<const std::uint8_t*>(from + at));
    // Non-temporal stores have no intrinsic.
    asm volatile("stnp %q0, %q1, [%4]\n\tstnp %q2, %q3, [%4, 32]"
                 :
                 : "w"(line.val[0]), "w"(line.val[1]), "w"(line.val[2]), "w"(line.val[3]), "r"(to + at)
                 : "memory");
    if constexpr (probes<Probe>) {
      for (const uint8x16_t part : line.val)
        carried |= (vreinterpretq_u64_u8(part) & probe.exponents) + probe.ones;
    }
  }
  if constexpr (probes<Probe>) return probe.shows_non_finite(carried[0] | carried[1]);
  return false;
}

// They are ordered as any other store is.
void finish_streaming() {}
#else
template <class Probe>
bool stream_cache_lines(const std::byte* from, std::byte* to, Index bytes, const std::byte* /*next*/,
                        Probe probe) {
  return copy_plainly(from, to, bytes, probe);
}

void finish_streaming() {}
#endif

template <class Probe>
bool stream_line(const std::byte* from, std::byte* to, Index bytes, const std::byte* next, Probe probe) {
  const Index head = std::min<Index>(bytes, (0 - reinterpret_cast<std::uintptr_t>(to)) % cache_line);
  const Index tail = head + round_down(bytes - head, cache_line);
  const bool in_head = copy_plainly(from, to, head, probe);
  const bool in_body = stream_cache_lines(from + head, to + head, tail - head, next, probe);
  return copy_plainly(from + tail, to + tail, bytes - tail, probe) || in_head || in_body;
}

template <class Probe>
bool stream_each_line(const Lines& from, std::byte* to, Index pitch, Probe probe) {
  if (from.count > 1 && from.pitch == from.bytes && pitch == from.bytes)
    return stream_each_line({from.data, from.total_bytes(), 1, from.total_bytes()}, to, 0, probe);
  bool found = false;
  for (Index line = 0; line < from.count; ++line) {
    const std::byte* start = from.data + line * from.pitch;
    found |= stream_line(start, to + line * pitch, from.bytes, start + from.pitch, probe);
  }
  finish_streaming();
  return found;
}

}  // namespace

void stream_lines(const Lines& from, std::byte* to, Index pitch) {
  stream_each_line(from, to, pitch, NoProbe{});
}

bool stream_numbers(const Lines& from, Type type, std::byte* to, Index pitch) {
  return !stream_each_line(from, to, pitch, ExponentProbe(type));
}

void stream_part(const Stack& from, Range part, std::byte* to) {
  const Lines& lines = from.lines;
  for (Index at = part.begin; at < part.end;) {
    const Index line = at / lines.bytes;
    const std::byte* start = lines.data + line / lines.count * from.stride + line % lines.count * lines.pitch;
    const Index offset = at % lines.bytes;
    const Index bytes = std::min(lines.bytes - offset, part.end - at);
    stream_line(start + offset, to + (at - part.begin), bytes,
                offset + bytes < lines.bytes ? start + offset + bytes : start + lines.pitch, NoProbe{});
    at += bytes;
  }
  finish_streaming();
}

}  // namespace hetero::detail
