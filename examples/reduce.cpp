// A sum of squares. Each work-group adds its items in local memory, and the library adds the groups.
#include <cstdio>
#include <functional>
#include <hetero/job.hpp>
#include <numeric>
#include <vector>

const char* const source = R"(
kernel void add_squares(global const int* values, global long* sum_of_group) {
  local long sums[64];
  const size_t item = get_local_id(0);
  const long value = values[get_global_id(0)];
  sums[item] = value * value;
  for (size_t step = 32; step > 0; step /= 2) {
    barrier(CLK_LOCAL_MEM_FENCE);
    if (item < step) sums[item] += sums[item + step];
  }
  if (item == 0) sum_of_group[get_group_id(0)] = sums[0];
})";

void add_squares(hetero::Part part, const int* values, std::int64_t& sum) {
  for (std::int64_t i = 0; i < part.size; ++i) sum += std::int64_t{values[i]} * values[i];
}

int main() try {
  const std::int64_t n = 1'000'003;
  std::vector<int> values(n);
  std::iota(values.begin(), values.end(), 1);

  std::int64_t sum = 0;
  hetero::Context context;
  context.run({.size = n, .source = source, .kernel = "add_squares", .group_size = 64}, add_squares,
              hetero::in(values), hetero::reduce(sum, 0, std::plus{}));

  const int wrong = sum != n * (n + 1) * (2 * n + 1) / 6;
  std::printf("reduce: %d wrong\n", wrong);
  return wrong;
} catch (const hetero::Error& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
