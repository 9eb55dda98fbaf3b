#include "product.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <stdexcept>
#include <vector>

namespace bench {
namespace {

constexpr std::array<std::string_view, 6> type_names{"f32",  "f64", "c64",
                                                     "c128", "f16", "bf16"};  // as hetero::Type
constexpr std::array<std::string_view, 3> data_names{"uniform", "normal", "scaled"};
constexpr std::array<std::string_view, 4> op_suffixes{":nn", ":tn", ":nt", ":tt"};

constexpr std::array<std::string_view, 10> routine_names{"gemm", "symm", "syrk",  "syr2k",  "trmm",
                                                         "trsm", "lu",   "solve", "invert", "cholesky"};
constexpr int right_hand_sides = 16;

// Empty unless `text` is positive numbers joined by x.
std::vector<int> parse_sizes(std::string_view text) {
  std::vector<int> sizes;
  const char* end = text.data() + text.size();
  for (const char* next = text.data();;) {
    int size = 0;
    const auto [stop, error] = std::from_chars(next, end, size);
    if (error != std::errc{} || size < 1) return {};
    sizes.push_back(size);
    if (stop == end) return sizes;
    if (*stop != 'x') return {};
    next = stop + 1;
  }
}

}  // namespace

double Product::gflop() const {
  constexpr std::array<double, routine_names.size()> per_point{2, 2, 1, 2, 1, 1, 2.0 / 3, 2, 2, 1.0 / 3};
  const double factoring = routine == Routine::solve ? 2.0 / 3 * k * k * k : 0;
  return (is_complex() ? 4e-9 : 1e-9) * (per_point.at(std::size_t(routine)) * m * n * k * count + factoring);
}

std::string Product::name() const {
  const int ops = (transpose_a ? 1 : 0) + (transpose_b ? 2 : 0);
  return fmt::format("{} {}{}x{}x{}{}{}", type_names.at(static_cast<std::size_t>(type)),
                     count > 1                  ? fmt::format("{} of ", count)
                     : routine == Routine::gemm ? ""
                                                : fmt::format("{} ", routine_names.at(std::size_t(routine))),
                     m, n, k, ops == 0 ? "" : op_suffixes.at(ops),
                     data == Data::uniform ? "" : fmt::format(" {}", data_names.at(std::size_t(data))));
}

Product parse_product(std::string_view type, const std::string& shape) {
  const auto named = std::find(type_names.begin(), type_names.end(), type);
  if (named == type_names.end()) {
    throw std::invalid_argument(fmt::format("unknown type '{}': use f32, f64, c64, c128, f16 or bf16", type));
  }
  const std::size_t colon = std::min(shape.find(':'), shape.size());
  const std::string suffix = colon == shape.size() ? ":nn" : shape.substr(colon);
  const std::size_t of = shape.substr(0, colon).find("of");
  const std::vector<int> count = of == std::string::npos ? std::vector{1} : parse_sizes(shape.substr(0, of));
  std::vector<int> sizes = parse_sizes(shape.substr(0, colon).substr(of == std::string::npos ? 0 : of + 2));
  if (sizes.size() == 1) sizes = {sizes[0], sizes[0], sizes[0]};
  if (sizes.size() != 3 || count.size() != 1 ||
      std::count(op_suffixes.begin(), op_suffixes.end(), suffix) == 0) {
    throw std::invalid_argument(fmt::format(
        "bad shape '{}': use N or MxNxK, then :tn, :nt or :tt to transpose; 8of64 is a batch", shape));
  }
  return {.type = static_cast<hetero::Type>(named - type_names.begin()),
          .m = sizes[0],
          .n = sizes[1],
          .k = sizes[2],
          .transpose_a = suffix[1] == 't',
          .transpose_b = suffix[2] == 't',
          .count = count[0]};
}

Product with_routine(Product product, std::string_view routine) {
  const auto named = std::find(routine_names.begin(), routine_names.end(), routine);
  if (named == routine_names.end())
    throw std::invalid_argument(
        fmt::format("unknown routine '{}': use {}", routine, fmt::join(routine_names, ", ")));
  product.routine = Routine(named - routine_names.begin());
  if (product.routine == Routine::gemm) return product;
  const bool any_k = product.routine == Routine::syrk || product.routine == Routine::syr2k;
  if (product.type != hetero::Type::f64 || product.count > 1 || product.transpose_a || product.transpose_b ||
      product.m != product.n || (product.k != product.n && !any_k)) {
    throw std::invalid_argument(
        fmt::format("{} is timed with --types f64 and a shape of {}", routine, any_k ? "N or NxNxK" : "N"));
  }
  if (product.routine == Routine::solve) product.n = right_hand_sides;
  return product;
}

Product with_data(Product product, std::string_view data) {
  const auto named = std::find(data_names.begin(), data_names.end(), data);
  if (named == data_names.end())
    throw std::invalid_argument(fmt::format("unknown data '{}': use {}", data, fmt::join(data_names, ", ")));
  product.data = Data(named - data_names.begin());
  if (product.data != Data::uniform && product.routine != Routine::gemm)
    throw std::invalid_argument(fmt::format("{} data is for gemm alone", data));
  if (product.data == Data::scaled && product.is_half())
    throw std::invalid_argument("scaled data is for the types that can be emulated, not for f16 and bf16");
  return product;
}

}  // namespace bench
