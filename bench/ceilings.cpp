#include "ceilings.hpp"

#include <tbb/parallel_for.h>

#include <algorithm>
#include <cstring>
#include <memory>

#include "opencl_device.hpp"
#include "timing.hpp"

#ifdef __x86_64__
#include <immintrin.h>
#endif

namespace bench {
namespace {

constexpr std::size_t copy_bytes = std::size_t{512} << 20;  // well beyond any last-level cache
constexpr std::size_t link_bytes = copy_bytes / 2;
constexpr std::size_t copy_chunk = 256 << 10;

#ifdef __x86_64__
__attribute__((target("avx"))) void stream_chunk(std::byte* to, const std::byte* from) {
  for (std::size_t at = 0; at < copy_chunk; at += sizeof(__m256i)) {
    _mm256_stream_si256(reinterpret_cast<__m256i*>(to + at),
                        _mm256_loadu_si256(reinterpret_cast<const __m256i*>(from + at)));
  }
  _mm_sfence();
}
#endif

void copy_one_chunk(std::byte* to, const std::byte* from) {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx")) return stream_chunk(to, from);
#endif
  std::memcpy(to, from, copy_chunk);
}

// A ceiling is the best that was seen, so that noise never lowers the bar.
double best_rate(std::size_t bytes, const std::function<void()>& transfer) {
  double best = 0;
  for (int attempt = 0; attempt < 6; ++attempt) {
    best = std::max(best, static_cast<double>(bytes) / Timer()(transfer));
  }
  return best;
}

double host_copy_rate(std::byte* pinned) {
  const auto source = std::make_unique_for_overwrite<std::byte[]>(copy_bytes);
  const auto for_each_chunk = [](const auto& body) {
    tbb::parallel_for(std::size_t{0}, copy_bytes, copy_chunk, body);
  };
  for_each_chunk([&](std::size_t at) { std::memset(source.get() + at, 1, copy_chunk); });
  return best_rate(copy_bytes, [&] {
    for_each_chunk([&](std::size_t at) { copy_one_chunk(pinned + at, source.get() + at); });
  });
}

}  // namespace

Ceilings measure_ceilings(const std::string& device_name) {
  const cl::Context context(find_opencl_device(device_name));
  const cl::CommandQueue up(context);
  const cl::CommandQueue down(context);
  const cl::Buffer host(context, CL_MEM_ALLOC_HOST_PTR, copy_bytes);
  const cl::Buffer input(context, CL_MEM_READ_WRITE, link_bytes);
  const cl::Buffer output(context, CL_MEM_READ_WRITE, link_bytes);
  auto* pinned =
      static_cast<std::byte*>(up.enqueueMapBuffer(host, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, 0, copy_bytes));
  down.enqueueFillBuffer(output, cl_uint{0}, 0, link_bytes);

  const auto link_rate = [&](bool upload, bool download) {
    return best_rate(upload && download ? 2 * link_bytes : link_bytes, [&] {
      if (upload) up.enqueueWriteBuffer(input, CL_FALSE, 0, link_bytes, pinned);
      up.flush();
      if (download) down.enqueueReadBuffer(output, CL_FALSE, 0, link_bytes, pinned + link_bytes);
      down.finish();
      up.finish();
    });
  };
  const Ceilings ceilings{.upload = link_rate(true, false),
                          .download = link_rate(false, true),
                          .both = link_rate(true, true),
                          .host_copy = host_copy_rate(pinned)};
  up.enqueueUnmapMemObject(host, pinned);
  up.finish();
  return ceilings;
}

Floor floor_of(const Product& product, const Ceilings& ceilings, double resident_seconds) {
  const auto all = static_cast<double>(product.bytes());
  const auto result = static_cast<double>(product.c_bytes());
  return std::max({Floor{resident_seconds, "arithmetic"}, Floor{(all - result) / ceilings.upload, "upload"},
                   Floor{result / ceilings.download, "download"}, Floor{all / ceilings.both, "link"},
                   Floor{all / ceilings.host_copy, "host copy"}},
                  [](Floor one, Floor other) { return one.seconds < other.seconds; });
}

}  // namespace bench
