// Turns a request into the matrices to multiply.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "commands/request.hpp"
#include "run/product.hpp"

namespace hetero::cli {

struct Operands {
  Product product;
  std::string origin;                      // "random matrices", or the files' names
  std::vector<std::int64_t> result_shape;  // as NumPy would have it: without a side that came from a vector
};

// Throws InputError if the matrices of these sizes do not fit in memory.
void require_memory_for(const Request& request, const Sizes& sizes);

Operands random_operands(const Request& request, const Sizes& sizes);

// What a reader skipped goes to standard error. Throws InputError.
Operands file_operands(const Request& request);

}  // namespace hetero::cli
