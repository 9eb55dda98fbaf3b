// The two ways in which hetero_gemm fails, and its exit statuses.
#pragma once

#include <stdexcept>

namespace hetero::cli {

inline constexpr int exit_done = 0;
inline constexpr int exit_failed = 1;
inline constexpr int exit_bad_input = 2;
inline constexpr int exit_interrupted = 130;  // what shells report for Ctrl-C

// The command line or an input file is wrong.
class InputError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// The request was sound, but could not be carried out.
class RunError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace hetero::cli
