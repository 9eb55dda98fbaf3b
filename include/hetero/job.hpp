// Splits your own OpenCL kernel, and its twin in C++, between the devices and the CPU:
//
//   context.run({.size = n, .source = source, .kernel = "add"},
//               [](hetero::Part part, const float* a, const float* b, float* sum) {
//                 for (std::int64_t i = 0; i < part.size; ++i) sum[i] = a[i] + b[i];
//               },
//               hetero::in(a), hetero::in(b), hetero::out(sum));
//
// Each worker gets parts of the range, and sees the sliced arrays from its part's start. In the kernel,
// get_global_id(0) counts from there too, hetero_index() is the index in the whole range, and
// get_global_size(0) is the whole range's size. The function, and a reduction's `combine`, run on several
// threads at once, and the function's parts need not be whole groups.
#pragma once

#include <array>
#include <bit>
#include <cstring>
#include <hetero/hetero.hpp>
#include <ranges>
#include <span>
#include <utility>

namespace hetero {

struct Job {
  std::int64_t size = 0;  // the indexes run from 0 to size - 1
  std::string source{};   // OpenCL C
  std::string kernel{};
  // 0 leaves it to the library. Devices get whole groups only; the CPU does what is left over.
  int group_size = 0;
  CallOptions call{};
};

// The indexes from first to first + size - 1.
struct Part {
  std::int64_t first = 0;
  std::int64_t size = 0;
};

// Not for use by name: what the functions below return, and how it reaches the library.
namespace detail {

struct JobArgument {
  enum class Kind { scalar, whole, in, out, in_out, reduction };
  enum class Number { other, integer, floating };

  Kind kind = Kind::scalar;
  Number number = Number::other;
  std::size_t element_bytes = 0;
  const void* data = nullptr;  // for a reduction, its identity
  std::size_t elements = 1;
  std::int64_t per_index = 1;
  std::int64_t halo = 0;
  void* result = nullptr;
  std::function<void(void* sum, const void* value)> combine{};
};

template <class T>
JobArgument describe(JobArgument::Kind kind, const T* data, std::size_t elements = 1,
                     std::int64_t per_index = 1) {
  static_assert(
      std::is_trivially_copyable_v<T> && !std::is_pointer_v<T> && !std::is_same_v<T, bool> &&
          !std::ranges::view<T>,
      "a kernel takes numbers and plain structs; wrap an array in whole(), in(), out() or in_out()");
  static_assert(alignof(T) <= 128);
  using enum JobArgument::Number;
  return {kind,      std::is_integral_v<T> ? integer : std::is_floating_point_v<T> ? floating : other,
          sizeof(T), data,
          elements,  per_index};
}

// `Parameter` is what the C++ function receives.
template <class Parameter>
struct Wrapped {
  JobArgument argument;
};

template <class T>
struct Passing {
  static JobArgument erased(const T& scalar) { return describe(JobArgument::Kind::scalar, &scalar); }
  static T restored(void* address) {
    std::array<std::byte, sizeof(T)> bytes{};
    std::memcpy(bytes.data(), address, sizeof(T));
    return std::bit_cast<T>(bytes);
  }
};

template <class Parameter>
struct Passing<Wrapped<Parameter>> {
  static JobArgument erased(const Wrapped<Parameter>& wrapped) { return wrapped.argument; }
  static Parameter restored(void* address) {
    if constexpr (std::is_pointer_v<Parameter>) {
      return static_cast<Parameter>(address);
    } else {
      return *static_cast<std::remove_reference_t<Parameter>*>(address);
    }
  }
};

template <class Pointer, class Array>
Wrapped<Pointer> wrap(JobArgument::Kind kind, Array& array, std::int64_t per_index) {
  const Pointer data = std::ranges::data(array);
  return {describe(kind, data, std::ranges::size(array), per_index)};
}

}  // namespace detail

// An array is a std::vector, a std::span, or anything else contiguous. Any other argument is a scalar.

// Every worker may read all of it. The kernel takes `global const T*`, and the function `const T*`.
template <std::ranges::contiguous_range Array>
auto whole(const Array& array) {
  return detail::wrap<const std::ranges::range_value_t<Array>*>(detail::JobArgument::Kind::whole, array, 0);
}

// Sliced along the range, `per_index` elements for each index, and read. Taken as `whole` is.
template <std::ranges::contiguous_range Array>
auto in(const Array& array, std::int64_t per_index = 1) {
  return detail::wrap<const std::ranges::range_value_t<Array>*>(detail::JobArgument::Kind::in, array,
                                                                per_index);
}

// Likewise, for a stencil: a part may also read the elements of `halo` indexes before and after it, as far as
// the array reaches.
template <std::ranges::contiguous_range Array>
auto in(const Array& array, std::int64_t per_index, std::int64_t halo) {
  auto wrapped = in(array, per_index);
  wrapped.argument.halo = halo;
  return wrapped;
}

// Sliced, and every element written without being read. The kernel takes `global T*`, the function `T*`.
template <std::ranges::contiguous_range Array>
auto out(Array&& array, std::int64_t per_index = 1) {
  return detail::wrap<std::ranges::range_value_t<Array>*>(detail::JobArgument::Kind::out, array, per_index);
}

// Sliced, and updated. Taken as `out` is.
template <std::ranges::contiguous_range Array>
auto in_out(Array&& array, std::int64_t per_index = 1) {
  return detail::wrap<std::ranges::range_value_t<Array>*>(detail::JobArgument::Kind::in_out, array,
                                                          per_index);
}

// Sets `result` to all partial results, joined in the order of the range by an associative `combine`. The
// kernel takes `global T*` and updates one for each group, at get_group_id(0), so the job needs a group_size.
// The function takes `T&`. Both start as `identity`.
template <class T, class Combine>
detail::Wrapped<T&> reduce(T& result, const std::type_identity_t<T>& identity, Combine combine) {
  const auto start = std::make_shared<const T>(identity);
  detail::JobArgument argument = detail::describe(detail::JobArgument::Kind::reduction, start.get());
  argument.result = &result;
  argument.combine = [start, combine](void* sum, const void* value) {
    T left = *start;
    T right = *start;
    std::memcpy(&left, sum, sizeof(T));
    std::memcpy(&right, value, sizeof(T));
    const T joined = combine(left, right);
    std::memcpy(sum, &joined, sizeof(T));
  };
  return {argument};
}

template <class Function, class... Arguments>
void Context::run(const Job& job, const Function& function, const Arguments&... arguments) {
  static_assert(
      std::is_invocable_v<const Function&, Part, decltype(detail::Passing<Arguments>::restored(nullptr))...>,
      "the function must take a hetero::Part, then one parameter for each argument: T for a scalar, "
      "const T* for whole() and in(), T* for out() and in_out(), and T& for reduce()");
  run_erased(job, {detail::Passing<Arguments>::erased(arguments)...}, [&](Part part, void* const* addresses) {
    [&]<std::size_t... index>(std::index_sequence<index...>) {
      function(part, detail::Passing<Arguments>::restored(addresses[index])...);
    }
    (std::index_sequence_for<Arguments...>{});
  });
}

}  // namespace hetero
