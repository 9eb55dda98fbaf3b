// The smallest job: one kernel, its twin in C++, and three arrays.
#include <cstdio>
#include <hetero/job.hpp>
#include <numeric>
#include <vector>

const char* const source = R"(
kernel void add(global const float* a, global const float* b, global float* sum) {
  const size_t i = get_global_id(0);
  sum[i] = a[i] + b[i];
})";

void add(hetero::Part part, const float* a, const float* b, float* sum) {
  for (std::int64_t i = 0; i < part.size; ++i) sum[i] = a[i] + b[i];
}

int main() try {
  const int n = 1'000'000;
  std::vector<float> a(n), b(n, 0.5F), sum(n);
  std::iota(a.begin(), a.end(), 0.0F);

  hetero::Context context;
  context.run({.size = n, .source = source, .kernel = "add"}, add, hetero::in(a), hetero::in(b),
              hetero::out(sum));

  int wrong = 0;
  for (int i = 0; i < n; ++i) wrong += sum[i] != float(i) + 0.5F;
  std::printf("vector_add: %d wrong\n", wrong);
  return wrong != 0;
} catch (const hetero::Error& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
