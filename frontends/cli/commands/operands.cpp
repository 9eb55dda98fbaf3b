#include "commands/operands.hpp"

#include <fmt/core.h>

#include "base/errors.hpp"
#include "base/memory.hpp"
#include "base/words.hpp"
#include "files/matrix_file.hpp"
#include "run/random.hpp"

namespace hetero::cli {
namespace {

// The type of the inputs, made complex if a scalar is; --type overrides both.
Type choose_type(const Request& request, Type inputs) {
  const bool has_complex_scalar = request.alpha.imag() != 0 || request.beta.imag() != 0;
  if (!request.type) return has_complex_scalar ? common_type(inputs, Type::c64) : inputs;
  if (has_complex_scalar && !is_complex(*request.type)) {
    throw InputError("a complex --alpha or --beta needs --type c64 or c128");
  }
  return *request.type;
}

Scalar scalar_in(Type type, Scalar value, std::string_view flag) {
  Matrix holder = Matrix::zeros(type, 1, 1);
  holder.set(0, 0, value);
  const Scalar rounded = holder.at(0, 0);
  if (!is_finite(rounded) || (rounded == 0.0 && value != 0.0)) {
    throw InputError(fmt::format("{} is outside the range of {}", flag, type_name(type)));
  }
  return rounded;
}

Product scalars_in(Type type, const Request& request) {
  const Type sums = sum_type(type);
  return {{}, {}, {}, scalar_in(sums, request.alpha, "--alpha"), scalar_in(sums, request.beta, "--beta")};
}

Reading read_and_tell(const InputFile& file) {
  ReadOptions options = file.options;
  options.memory_bytes = detail::available_memory();  // after the files read so far
  Reading reading = read_matrix_file(file.path, options);
  for (const std::string& note : reading.notes) tell(note);
  return reading;
}

Matrix converted_file(const Matrix& matrix, Type type, const InputFile& file) {
  try {
    return converted(matrix, type);
  } catch (const InputError& error) {
    throw InputError(fmt::format("{}: {}", file.path, error.what()));
  }
}

void require_matching_shapes(const Request& request, const Matrix& a, const Matrix& b) {
  if (a.cols == b.rows) return;
  std::string advice;
  if (a.rows == b.rows)
    advice = fmt::format("; they would fit {} --trans-a", request.trans_a ? "without" : "with");
  if (a.cols == b.cols)
    advice = fmt::format("; they would fit {} --trans-b", request.trans_b ? "without" : "with");
  throw InputError(fmt::format("cannot multiply {} ({}{}) by {} ({}{}): {} against {}{}", request.a->path,
                               a.shape(), request.trans_a ? " once transposed" : "", request.b->path,
                               b.shape(), request.trans_b ? " once transposed" : "",
                               count_of(a.cols, "column"), count_of(b.rows, "row"), advice));
}

}  // namespace

void require_memory_for(const Request& request, const Sizes& sizes) {
  const auto [m, n, k, nominal] = sizes;
  const Type type = choose_type(request, Type::f64);
  const int results = request.beta != 0.0 ? 2 : 1;  // each run starts from the old C
  const double bytes =
      matrix_bytes(type, m, k) + matrix_bytes(type, k, n) + results * matrix_bytes(type, m, n);
  require_memory(fmt::format("the matrices of a {} x {} x {} product in {}{}", m, n, k, type_name(type),
                             request.batch ? fmt::format(", {} times over", *request.batch) : ""),
                 bytes * static_cast<double>(request.batch.value_or(1)));
}

Operands random_operands(const Request& request, const Sizes& sizes) {
  const auto [m, n, k, nominal] = sizes;
  const Type type = choose_type(request, Type::f64);
  Product product = scalars_in(type, request);
  const std::uint64_t stream = 3 * request.seed;
  const auto draw = [&](std::int64_t rows, std::int64_t cols, std::uint64_t number) {
    Matrix first = random_matrix(type, rows, cols * request.batch.value_or(1), stream + number);
    first.cols = cols;
    return first;
  };
  product.a = request.trans_a ? draw(k, m, 0).transposed() : draw(m, k, 0);
  product.b = request.trans_b ? draw(n, k, 1).transposed() : draw(k, n, 1);
  if (product.beta != 0.0) product.c = draw(m, n, 2);
  product.is_random = true;
  product.batch = request.batch;
  return {product,
          request.batch ? fmt::format("a batch of {}", count_of(*request.batch, "random product"))
                        : "random matrices",
          {m, n}};
}

Operands file_operands(const Request& request) {
  const Reading a = read_and_tell(*request.a);
  const Reading b = read_and_tell(*request.b);
  // As in NumPy, a vector is a row on the left and a column on the right.
  const bool turns_a = a.is_vector != request.trans_a;
  const auto turned = [](const Matrix& matrix, bool turn) { return turn ? matrix.transposed() : matrix; };
  require_matching_shapes(request, turned(a.matrix, turns_a), turned(b.matrix, request.trans_b));
  const std::int64_t m = turned(a.matrix, turns_a).rows;
  const std::int64_t n = turned(b.matrix, request.trans_b).cols;
  Type inputs = common_type(a.matrix.type, b.matrix.type);

  std::optional<Matrix> c;
  if (request.c) {
    const Reading reading = read_and_tell(*request.c);
    c = turned(reading.matrix, reading.is_vector && m == 1);
    if (c->rows != m || c->cols != n) {
      throw InputError(fmt::format("{} is {}, but the product of {} and {} is {} x {}", request.c->path,
                                   c->shape(), request.a->path, request.b->path, m, n));
    }
    inputs = common_type(inputs, c->type);
  }
  const Type type = choose_type(request, inputs);
  require_memory(fmt::format("the {} x {} product of {} and {}", m, n, request.a->path, request.b->path),
                 matrix_bytes(type, m, n));

  Operands operands{
      scalars_in(type, request), fmt::format("{} times {}", request.a->path, request.b->path), {}};
  Product& product = operands.product;
  product.a = turned(converted_file(a.matrix, type, *request.a), turns_a);
  product.b = turned(converted_file(b.matrix, type, *request.b), request.trans_b);
  if (product.beta != 0.0) product.c = converted_file(*c, type, *request.c);
  if (!a.is_vector || request.trans_a) operands.result_shape.push_back(m);
  if (!b.is_vector || request.trans_b) operands.result_shape.push_back(n);
  return operands;
}

}  // namespace hetero::cli
