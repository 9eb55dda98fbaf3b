// The start of a .npy file: a magic string, a version, and a Python dictionary that describes the array.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace hetero::cli {

inline constexpr std::string_view npy_magic = "\x93NUMPY";

struct NpyHeader {
  std::string descr;  // byte order, kind and size, such as "<f8"
  bool fortran_order = false;
  std::vector<std::int64_t> shape{};
};

// Leaves only the elements in `content`. Throws InputError.
NpyHeader take_npy_header(std::string_view& content);

std::string format_npy_header(const NpyHeader& header);

}  // namespace hetero::cli
