#include "opencl/build.hpp"

#include "opencl/errors.hpp"
#include "store/binary_file.hpp"

namespace hetero::detail {

// Without -w, some compilers count their warnings aloud on the host's standard error.
BuiltProgram::BuiltProgram(const Connection& connection, const std::string& source,
                           const std::string& options, From from)
    : connection_(connection),
      options_("-w " + options),
      key_(connection.traits.key() + '\n' + options_ + '\n' + source) {
  cached_ = from == From::cache_or_source && load();
  if (cached_) return;
  program_ = cl::Program(connection.context, source);
  try {
    program_.build({connection.device}, options_.c_str());
  } catch (const cl::Error& error) {
    if (error.err() != CL_BUILD_PROGRAM_FAILURE && error.err() != CL_INVALID_BINARY) throw;
    throw BuildError(describe(error), log());
  }
}

bool BuiltProgram::load() {
  const auto binary = load_binary(connection_.settings.cache, key_);
  if (!binary) return false;
  try {
    program_ = cl::Program(connection_.context, {connection_.device}, {{binary->begin(), binary->end()}});
    program_.build({connection_.device}, options_.c_str());
    return true;
  } catch (const cl::Error&) {
    return false;
  }
}

std::string BuiltProgram::log() const {
  std::string text = program_.getBuildInfo<CL_PROGRAM_BUILD_LOG>(connection_.device);
  return text.erase(text.find_last_not_of(std::string_view(" \n\0", 3)) + 1);
}

std::string BuiltProgram::binary() const {
  const auto binaries = program_.getInfo<CL_PROGRAM_BINARIES>();
  return binaries.empty() ? std::string{} : std::string(binaries[0].begin(), binaries[0].end());
}

void BuiltProgram::save() const {
  if (cached_ || connection_.settings.cache.empty()) return;
  try {
    save_binary(connection_.settings.cache, key_, binary());
  } catch (const cl::Error&) {
    // A driver that gives out no binaries builds from source each time.
  }
}

}  // namespace hetero::detail
