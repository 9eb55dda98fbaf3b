#include "ops/gemm/method.hpp"

#include <opencl_sources.hpp>

#include "ops/gemm/moduli.hpp"

namespace hetero::detail {
namespace words {

constexpr Word f64{"F64", "double", "double", 8};
constexpr Word f32{"F32", "float", "float", 4};
constexpr Word tf32{"TF32", "float", "float", 4};
constexpr Word f16{"F16", "uint", "float", 4, 2};
constexpr Word bf16{"BF16", "uint", "float", 4, 2};
constexpr Word int8{"INT8", "uint", "int", 4, 4};
constexpr Word f16_pairs{"F16_PAIRS", "ulong", "float", 8, 2};

}  // namespace words

namespace methods {

constexpr Conversion to_residues{
    .source = [] { return moduli_tables() + source::residue; },
    .planes = moduli.size() + 1,
    .result_type = "uchar",
    .result_bytes = 1,
    .least_depth = 31,
    .least_size = {512, 512, 256},
    .if_streamed = true,
};
constexpr Conversion to_pairs{
    .source = [] { return std::string(source::pairs); },
    .planes = 1,
    .result_type = "float",
    .result_bytes = 4,
    // It proves nothing unless it is sure of 68 terms, and a quarter of the self-test's values are zeros.
    .least_depth = 283,
    // With other products, the cards that gain from it wait for their link.
    .least_size = {8192, 8192, 8192},
    .if_streamed = false,
};

constexpr Method native_f64{"native", "f64", words::f64, 80, words::f64, {53, 26}};
// Some matrix units multiply doubles faster than their chip does floats.
constexpr Method native_f32{"native", "f32", words::f64, 80, words::f32, {24, 11}};
constexpr Method tf32{"tf32", "tf32", words::tf32, 80, words::f32, {11, 11}, 0x1p-11, "-tf32"};
constexpr Method f16{"half", "f16", words::f16, 75, words::f32, {11, 11}};
constexpr Method bf16{"half", "bf16", words::bf16, 80, words::f32, {8, 8}};
constexpr Method residue{"residue", "residue", words::int8, 75, words::int8, {53, 26}, 0, "", &to_residues};
constexpr Method pairs{"split", "split", words::f16_pairs, 75, words::f16_pairs, {22, 11}, 0, "", &to_pairs};

}  // namespace methods

const Method& Arithmetic::method(bool on_matrix_units) const {
  if (is_half(type)) return type == Type::f16 ? methods::f16 : methods::bf16;
  if (is_double(type)) return emulated ? methods::residue : methods::native_f64;
  if (emulated) return methods::pairs;
  return precision == Precision::tf32 && on_matrix_units ? methods::tf32 : methods::native_f32;
}

std::optional<Arithmetic> Arithmetic::with_emulation() const {
  if (&method() != &methods::native_f64 && &method() != &methods::native_f32) return std::nullopt;
  return Arithmetic{type, Precision::strict, true};
}

}  // namespace hetero::detail
