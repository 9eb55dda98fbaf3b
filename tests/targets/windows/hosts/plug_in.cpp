// A DLL whose context is destroyed under the loader's lock: by FreeLibrary, or after the exit has killed its
// workers.
#include <algorithm>
#include <hetero/hetero.hpp>
#include <vector>

extern "C" __declspec(dllexport) int multiplies() {
  constexpr int size = 200;
  static hetero::Context context(hetero::parse_options("devices=0 split=0.5 threads=2"));
  const std::vector<float> ones(size * size, 1);
  std::vector<float> c(size * size);
  const auto a = hetero::row_major(ones.data(), size, size);
  hetero::Report report;
  context.gemm(1, a, a, 0, hetero::row_major(c.data(), size, size), {.report = &report});
  return std::ranges::count(c, size) == size * size && report.workers.at(1).share > 0.4;
}
