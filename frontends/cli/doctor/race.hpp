// Times the library with its devices against the CPU alone, for the doctor's verdict.
#pragma once

#include <hetero/hetero.hpp>
#include <string>
#include <vector>

namespace hetero::cli {

struct Race {
  std::string routine;
  std::int64_t size = 0;
  double cpu_seconds = 0;
  double seconds = 0;  // with the devices; 0 if there is none
  double device_share = 0;
};

// A product and a solve in f32 or f64, each as large as the CPU does in about half a second.
std::vector<Race> run_races(Options options, Type type);

}  // namespace hetero::cli
