// Work whose cost varies along the range. The split follows it within the call.
#include "mandelbrot.hpp"

#include <cstdio>
#include <vector>

int main() try {
  const int width = 1000;
  const int pixels = width * width / 2;
  const int limit = 200;
  std::vector<int> steps(pixels);

  hetero::Context context;
  hetero::Report report;
  context.run(
      {.size = pixels, .source = mandelbrot_source, .kernel = "mandelbrot", .call = {.report = &report}},
      mandelbrot, width, limit, hetero::out(steps));
  for (const hetero::WorkerReport& worker : report.workers) {
    std::printf("%3.0f%% of the pixels in %.1f ms: %s\n", 100 * worker.share, 1e3 * worker.busy_seconds,
                worker.name.c_str());
  }

  std::vector<int> unsplit(pixels);
  mandelbrot({0, pixels}, width, limit, unsplit.data());
  int wrong = 0;
  for (int i = 0; i < pixels; ++i) wrong += steps[i] != unsplit[i];
  std::printf("mandelbrot: %d wrong\n", wrong);
  return wrong != 0;
} catch (const hetero::Error& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
