// What the command line asks for.
#pragma once

#include <cstdint>
#include <hetero/options.hpp>
#include <optional>
#include <string>
#include <vector>

#include "base/matrix.hpp"
#include "files/reading.hpp"

namespace hetero::cli {

enum class Command { multiply, list_devices, doctor, tune, dump_kernels };

struct Sizes {
  std::int64_t m = 0;
  std::int64_t n = 0;
  std::int64_t k = 0;
  std::int64_t nominal = 0;  // as --size gives it, else m
};

struct InputFile {
  std::string path;
  ReadOptions options{};
};

struct Request {
  Command command = Command::multiply;
  std::string command_line;  // as a shell would take it
  Options options;           // HETERO_OPTIONS, overridden by the flags
  std::string options_text;  // the same, for child processes
  std::optional<Type> type;
  bool json = false;
  std::string dump_folder;

  // Random matrices of these sizes, or files; with neither, the demo.
  std::vector<Sizes> sizes;           // rising
  std::optional<std::int64_t> batch;  // so many products of each size
  std::uint64_t seed = 1;
  std::optional<InputFile> a;
  std::optional<InputFile> b;
  std::optional<InputFile> c;

  Scalar alpha = 1;
  Scalar beta = 0;
  bool trans_a = false;
  bool trans_b = false;

  std::optional<int> repeat;
  bool verify = false;
  bool sweep = false;
  std::optional<std::string> output_path;
  std::optional<std::string> trace_path;
  std::optional<std::string> report_path;

  [[nodiscard]] bool sweeps() const { return sweep || report_path; }
};

// Nothing, if the arguments asked for the help or the version, which has then been printed.
// Moves HETERO_OPTIONS out of the environment and into the request. Throws InputError or hetero::Error.
std::optional<Request> parse_arguments(int count, const char* const* arguments);

}  // namespace hetero::cli
