// The mock's programs and kernels. Its "binary" is the source under a heading, and the real driver builds
// each source once, so that a test can start a device hundreds of times.
#include <regex>

#include "faults/mock/objects.hpp"

namespace hetero::mock {
namespace {

constexpr std::string_view binary_heading = "mock binary\n";

cl_program program_of(cl_context context, std::string_view source, cl_int* status) {
  cl_program program = create<_cl_program>(context->device, nullptr, status);
  program->source = source;
  return program;
}

cl_program from_source(cl_context context, cl_uint count, const char** texts, const size_t* sizes,
                       cl_int* status) {
  if (enter("clCreateProgramWithSource", context->device)) return fail_with(injected_error, status);
  std::string source;
  for (cl_uint i = 0; i < count; ++i) source.append(texts[i], sizes[i]);
  return program_of(context, source, status);
}

cl_program from_binary(cl_context context, cl_uint /*count*/, const cl_device_id* /*devices*/,
                       const size_t* sizes, const unsigned char** binaries, cl_int* /*statuses*/,
                       cl_int* status) {
  if (enter("clCreateProgramWithBinary", context->device)) return fail_with(injected_error, status);
  const std::string_view binary(reinterpret_cast<const char*>(binaries[0]), sizes[0]);
  if (!binary.starts_with(binary_heading)) return fail_with(CL_INVALID_BINARY, status);
  return program_of(context, binary.substr(binary_heading.size()), status);
}

// Null if the real driver cannot build it.
cl_program built_once(const std::string& source, const char* options) {
  static std::mutex mutex;
  static auto& built = *new std::map<std::string, cl_program>;
  const std::lock_guard lock(mutex);
  const auto [entry, is_new] = built.emplace(options + source, nullptr);
  if (!is_new) return entry->second;
  const char* text = source.c_str();
  cl_program real = real_api().clCreateProgramWithSource(real_driver().context, 1, &text, nullptr, nullptr);
  if (real_api().clBuildProgram(real, 1, &real_driver().device, options, nullptr, nullptr) == CL_SUCCESS)
    entry->second = real;
  return entry->second;
}

// 0 if the options do not define it.
double macro(const char* options, const std::string& name) {
  const char* found = std::strstr(options, ("-D" + name + "=").c_str());
  return found != nullptr ? std::strtod(std::strchr(found, '=') + 1, nullptr) : 0;
}

cl_int build(cl_program program, cl_uint /*count*/, const cl_device_id* /*devices*/, const char* options,
             void (* /*notify*/)(cl_program, void*), void* /*data*/) {
  if (const auto fault = enter("clBuildProgram", program->device, {Effect::build_failure})) {
    program->log = fault->text;
    return fault->effect == Effect::error ? injected_error : CL_BUILD_PROGRAM_FAILURE;
  }
  if (!program->device->spec.has_fp64 && std::strstr(options, "double") != nullptr)
    return refuse(CL_BUILD_PROGRAM_FAILURE);
  const DeviceSpec& spec = program->device->spec;
  if (!spec.has_exact_floats && std::strstr(options, "-cl-fp32-correctly-rounded") != nullptr)
    return refuse(CL_INVALID_BUILD_OPTIONS);
  const double rows = macro(options, "BLOCK_M");
  const double cols = macro(options, "BLOCK_N");
  const double local_bytes =
      macro(options, "STAGES") * macro(options, "DEPTH") * (rows + cols) * macro(options, "WORD_BYTES");
  if (spec.granted_local_bytes != 0 && local_bytes > spec.granted_local_bytes)
    return CL_BUILD_PROGRAM_FAILURE;
  // One with a gate is an emulation's, and does nothing unless a proof has failed.
  if (macro(options, "WORD_F64") != 0 && std::strstr(options, "-DGATE") == nullptr)
    program->doubles_per_group = 2 * rows * cols;
  program->is_slow = !spec.slow_options.empty() && std::regex_search(options, std::regex(spec.slow_options));
  std::string source = program->source;
  const auto& [text, replacement] = spec.edit;
  if (const auto at = source.find(text); at != std::string::npos)
    source.replace(at, text.size(), replacement);
  program->real = built_once(source, options);
  return program->real != nullptr ? CL_SUCCESS : CL_BUILD_PROGRAM_FAILURE;
}

cl_int get_program_info(cl_program program, cl_program_info what, size_t room, void* value, size_t* size) {
  if (enter("clGetProgramInfo", program->device)) return injected_error;
  const Query query{room, value, size};
  const std::string binary = std::string(binary_heading) + program->source;
  switch (what) {
    case CL_PROGRAM_NUM_DEVICES: return query.number(cl_uint{1});
    case CL_PROGRAM_DEVICES: return query.number(program->device);
    case CL_PROGRAM_BINARY_SIZES: return query.number(binary.size());
    case CL_PROGRAM_BINARIES: binary.copy(*static_cast<char**>(value), binary.size()); return CL_SUCCESS;
    default: return CL_INVALID_VALUE;
  }
}

cl_int get_build_info(cl_program program, cl_device_id device, cl_program_build_info what, size_t room,
                      void* value, size_t* size) {
  if (enter("clGetProgramBuildInfo", device)) return injected_error;
  return what == CL_PROGRAM_BUILD_LOG ? Query{room, value, size}.text(program->log) : CL_INVALID_VALUE;
}

cl_kernel create_kernel(cl_program program, const char* name, cl_int* status) {
  if (enter("clCreateKernel", program->device)) return fail_with(injected_error, status);
  cl_kernel real = real_api().clCreateKernel(program->real, name, status);
  if (real == nullptr) return nullptr;
  cl_kernel kernel = create(program->device, real, status);
  kernel->is_slow = program->is_slow;
  if (std::string_view(name) == "multiply") kernel->doubles_per_group = program->doubles_per_group;
  return kernel;
}

cl_int set_argument(cl_kernel kernel, cl_uint index, size_t size, const void* value) {
  if (enter("clSetKernelArg", kernel->device)) return injected_error;
  constexpr cl_uint depth_argument = 4;
  if (kernel->doubles_per_group > 0 && index == depth_argument)
    std::memcpy(&kernel->depth, value, sizeof(cl_uint));
  if (size == sizeof(void*) && value != nullptr) {
    void* handle = nullptr;
    std::memcpy(&handle, value, size);
    const std::lock_guard lock(state().mutex);
    if (state().buffers.contains(handle)) {
      kernel->buffers[index] = static_cast<cl_mem>(handle);
      value = &static_cast<cl_mem>(handle)->real;
    }
  }
  return real_api().clSetKernelArg(kernel->real, index, size, value);
}

cl_int get_group_info(cl_kernel kernel, cl_device_id device, cl_kernel_work_group_info what, size_t room,
                      void* value, size_t* size) {
  if (enter("clGetKernelWorkGroupInfo", device)) return injected_error;
  return real_api().clGetKernelWorkGroupInfo(kernel->real, real_driver().device, what, room, value, size);
}

}  // namespace

void add_program_functions(cl_icd_dispatch& table) {
  table.clCreateProgramWithSource = from_source;
  table.clCreateProgramWithBinary = from_binary;
  table.clBuildProgram = build;
  table.clGetProgramInfo = get_program_info;
  table.clGetProgramBuildInfo = get_build_info;
  table.clRetainProgram = [](cl_program program) { return retain("clRetainProgram", program); };
  table.clReleaseProgram = [](cl_program program) { return release("clReleaseProgram", program, [] {}); };
  table.clCreateKernel = create_kernel;
  table.clSetKernelArg = set_argument;
  table.clGetKernelWorkGroupInfo = get_group_info;
  table.clGetKernelInfo = [](cl_kernel kernel, auto... rest) -> cl_int {
    return enter("clGetKernelInfo", kernel->device) ? injected_error
                                                    : real_api().clGetKernelInfo(kernel->real, rest...);
  };
  table.clGetKernelArgInfo = [](cl_kernel kernel, auto... rest) -> cl_int {
    if (enter("clGetKernelArgInfo", kernel->device)) return injected_error;
    return real_api().clGetKernelArgInfo(kernel->real, rest...);
  };
  table.clRetainKernel = [](cl_kernel kernel) { return retain("clRetainKernel", kernel); };
  table.clReleaseKernel = [](cl_kernel kernel) {
    return release("clReleaseKernel", kernel, [&] { real_api().clReleaseKernel(kernel->real); });
  };
}

}  // namespace hetero::mock
