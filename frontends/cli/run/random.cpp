#include "run/random.hpp"

#include "base/parallel.hpp"

namespace hetero::cli {
namespace {

// SplitMix64. Unlike the engines of <random>, it can start anywhere, so threads can share one stream.
std::uint64_t split_mix(std::uint64_t seed, std::uint64_t index) {
  std::uint64_t bits = seed + (index + 1) * 0x9E3779B97F4A7C15;
  bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9;
  bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EB;
  return bits ^ (bits >> 31);
}

template <class Real>
void fill_with_random(Real* numbers, std::int64_t count, std::uint64_t stream) {
  parallel_ranges(count, 1, [=](std::int64_t begin, std::int64_t end) {
    for (std::int64_t i = begin; i < end; ++i) numbers[i] = narrowed<Real>(random_number(stream, i));
  });
}

template <class Real>
void fill_with_random(std::complex<Real>* numbers, std::int64_t count, std::uint64_t stream) {
  fill_with_random(reinterpret_cast<Real*>(numbers), 2 * count, stream);
}

}  // namespace

double random_number(std::uint64_t stream, std::uint64_t index) {
  return static_cast<double>(static_cast<std::int64_t>(split_mix(split_mix(stream, 0), index)) >> 10) *
         0x1p-53;
}

Matrix random_matrix(Type type, std::int64_t rows, std::int64_t cols, std::uint64_t stream) {
  Matrix matrix = Matrix::zeros(type, rows, cols);
  with_element(type, [&]<class T>(T) { fill_with_random(matrix.data<T>(), matrix.size(), stream); });
  return matrix;
}

}  // namespace hetero::cli
