// Each index writes one row of the result, and for that reads a column from all over the input.
#include <cstdio>
#include <hetero/job.hpp>
#include <numeric>
#include <vector>

const char* const source = R"(
kernel void transpose(global const int* matrix, int rows, int cols, global int* result) {
  for (long row = 0; row < rows; ++row) {
    result[get_global_id(0) * rows + row] = matrix[row * cols + hetero_index()];
  }
})";

void transpose(hetero::Part part, const int* matrix, int rows, int cols, int* result) {
  for (std::int64_t i = 0; i < part.size; ++i) {
    for (std::int64_t row = 0; row < rows; ++row)
      result[i * rows + row] = matrix[row * cols + part.first + i];
  }
}

int main() try {
  const int rows = 700;
  const int cols = 1500;
  std::vector<int> matrix(rows * cols), result(rows * cols);
  std::iota(matrix.begin(), matrix.end(), 0);

  hetero::Context context;
  context.run({.size = cols, .source = source, .kernel = "transpose"}, transpose, hetero::whole(matrix), rows,
              cols, hetero::out(result, rows));

  int wrong = 0;
  for (int i = 0; i < rows * cols; ++i) wrong += result[i] != i % rows * cols + i / rows;
  std::printf("transpose: %d wrong\n", wrong);
  return wrong != 0;
} catch (const hetero::Error& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
