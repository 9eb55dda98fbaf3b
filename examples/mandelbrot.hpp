// The upper half of the Mandelbrot set: the first rows cost next to nothing, and the last a great deal.
// Fixed-point arithmetic makes every worker agree on every pixel.
#pragma once

#include <hetero/job.hpp>

inline const char* const mandelbrot_source = R"(
kernel void mandelbrot(int width, int limit, global int* steps) {
  const long one = 1 << 26;
  const long cx = hetero_index() % width * 3 * one / width - 2 * one;
  const long cy = hetero_index() / width * 3 * one / width - 3 * one / 2;
  int step = 0;
  for (long x = 0, y = 0; step < limit && x * x + y * y <= 4 * one * one; ++step) {
    const long next_x = ((x * x - y * y) >> 26) + cx;
    y = ((x * y) >> 25) + cy;
    x = next_x;
  }
  steps[get_global_id(0)] = step;
})";

// The image is `width` pixels wide, and half as tall.
inline void mandelbrot(hetero::Part part, int width, int limit, int* steps) {
  const std::int64_t one = 1 << 26;
  for (std::int64_t i = 0; i < part.size; ++i) {
    const std::int64_t cx = (part.first + i) % width * 3 * one / width - 2 * one;
    const std::int64_t cy = (part.first + i) / width * 3 * one / width - 3 * one / 2;
    int step = 0;
    for (std::int64_t x = 0, y = 0; step < limit && x * x + y * y <= 4 * one * one; ++step) {
      const std::int64_t next_x = ((x * x - y * y) >> 26) + cx;
      y = ((x * y) >> 25) + cy;
      x = next_x;
    }
    steps[i] = step;
  }
}
