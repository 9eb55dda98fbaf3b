#include "job/job_kernel.hpp"

#include "core/refuse.hpp"
#include "opencl/build.hpp"

namespace hetero::detail {
namespace {

// A part's first index travels in the offsets of the two unused dimensions, so that the kernel needs no
// hidden argument. Some drivers keep offsets in 32 bits; and PoCL compiles again when all are zero.
constexpr Index offset_base = Index{1} << 30;
constexpr std::string_view prelude =
    "#define hetero_index() ((long)(((ulong)get_global_offset(2) - 1) * 0x40000000 + get_global_offset(1) + "
    "get_global_id(0)))\n";

// From source each time, since a stored binary need not describe its arguments. Drivers cache these builds.
BuiltProgram build_from(const Connection& connection, const std::string& source) {
  return {connection, std::string(prelude) + source, "-cl-kernel-arg-info", BuiltProgram::From::source};
}

struct DeclaredType {
  std::string name;
  JobArgument::Number number = JobArgument::Number::other;
  Index component_bytes = 0;  // of one number in it
  Index bytes = 0;            // 0 if the compiler would not say
};

// Only the device's compiler knows how it lays out a struct.
Index ask_size_of(const Connection& connection, const std::string& source, const std::string& type) {
  try {
    const auto program = build_from(
        connection, fmt::format("{}\nkernel void hetero_size_of(global uint* size) {{ *size = sizeof({}); }}",
                                source, type));
    cl::Kernel kernel = program.kernel("hetero_size_of");
    cl_uint size = 0;
    const cl::Buffer buffer(connection.context, CL_MEM_WRITE_ONLY, sizeof size);
    kernel.setArg(0, buffer);
    connection.compute_queue.enqueueNDRangeKernel(kernel, cl::NullRange, {1}, {1});
    connection.compute_queue.enqueueReadBuffer(buffer, CL_TRUE, 0, sizeof size, &size);
    return size;
  } catch (const BuildError&) {
    return 0;
  }
}

DeclaredType type_named(const Connection& connection, const std::string& source, std::string name) {
  using enum JobArgument::Number;
  name.erase(name.find_last_not_of(std::string_view("* \0", 3)) + 1);
  std::string_view base = name;
  base.remove_suffix(base.size() - (base.find_last_not_of("0123456789") + 1));
  constexpr std::array<std::pair<std::string_view, Index>, 6> widths{
      {{"", 1}, {"2", 2}, {"3", 4}, {"4", 4}, {"8", 8}, {"16", 16}}};
  const auto* lanes = std::ranges::find(widths, std::string_view(name).substr(base.size()),
                                        [](auto width) { return width.first; });
  for (const std::string_view sign : {"unsigned ", "u"}) {
    if (base.starts_with(sign)) base.remove_prefix(sign.size());
  }
  const std::array<DeclaredType, 6> numbers{{{"char", integer, 1},
                                             {"short", integer, 2},
                                             {"int", integer, 4},
                                             {"long", integer, 8},
                                             {"float", floating, 4},
                                             {"double", floating, 8}}};
  const auto* known = std::ranges::find(numbers, base, &DeclaredType::name);
  // Names such as uint8 and int16 are vectors; uint32 can only be the user's own.
  if (known != numbers.end() && lanes != widths.end())
    return {name, known->number, known->component_bytes, lanes->second * known->component_bytes};
  return {name, other, 0, ask_size_of(connection, source, name)};
}

void check_kind(const cl::Kernel& kernel, cl_uint index, const Parameter& given, const std::string& what) {
  const auto space = kernel.getArgInfo<CL_KERNEL_ARG_ADDRESS_QUALIFIER>(index);
  const bool is_array = space != CL_KERNEL_ARG_ADDRESS_PRIVATE;
  const bool is_const =
      space == CL_KERNEL_ARG_ADDRESS_CONSTANT ||
      (kernel.getArgInfo<CL_KERNEL_ARG_TYPE_QUALIFIER>(index) & CL_KERNEL_ARG_TYPE_CONST) != 0;
  if (space == CL_KERNEL_ARG_ADDRESS_LOCAL)
    refuse("{} is local memory: declare that as an array inside the kernel", what);
  if (is_array != (given.kind != ArgumentKind::scalar) || (is_array && is_const == given.is_downloaded())) {
    refuse("{} is {}, but is given {}, which needs {}", what,
           !is_array  ? "a scalar"
           : is_const ? "a const pointer"
                      : "a pointer that is not const",
           spelling_of(given.kind),
           given.kind == ArgumentKind::scalar ? "a plain value"
           : given.is_downloaded()            ? "global T*"
                                              : "global const T*");
  }
}

void check_element(const DeclaredType& declared, const Parameter& given, const std::string& what) {
  using enum JobArgument::Number;
  if (declared.bytes == 0) return;
  // An array of numbers may be read as vectors of them.
  const bool both_numbers = declared.number != other && given.number != other;
  const bool same_numbers =
      declared.number == given.number && declared.component_bytes == given.element_bytes;
  const bool may_be_grouped = both_numbers && (given.is_slice() || given.kind == ArgumentKind::whole);
  const bool sizes_fit =
      may_be_grouped ? given.index_bytes % declared.bytes == 0 : declared.bytes == given.element_bytes;
  if (sizes_fit && (!both_numbers || same_numbers)) return;
  refuse("{} has the type {}, of {} bytes, but is given {} of {} bytes", what, declared.name, declared.bytes,
         given.number == integer    ? "integers"
         : given.number == floating ? "floating-point numbers"
                                    : "structs",
         given.element_bytes);
}

// NVIDIA's compiler ignores #line, so the log is taken from a build of the user's text alone.
std::string log_with_own_line_numbers(const Connection& connection, const std::string& source,
                                      const BuildError& first) {
  try {
    const BuiltProgram bare(connection, source, "-Dhetero_index=get_work_dim", BuiltProgram::From::source);
  } catch (const BuildError& error) {
    if (!error.log.empty()) return error.log;
  }
  return first.what();
}

cl::Kernel build_kernel(const Connection& connection, const std::string& source, const std::string& name) {
  try {
    return build_from(connection, source).kernel(name.c_str());
  } catch (const BuildError& error) {
    throw Error(ErrorCode::build_failed,
                fmt::format("the kernel {} does not build for {}:\n{}", name, connection.traits.info.name,
                            log_with_own_line_numbers(connection, source, error)));
  } catch (const cl::Error& error) {
    if (error.err() == CL_INVALID_KERNEL_NAME) refuse("the source has no kernel named {}", name);
    throw;
  }
}

}  // namespace

JobKernel::JobKernel(const Connection& connection, const std::string& source, const std::string& name,
                     int group_size, std::span<const Parameter> parameters)
    : name_(name),
      indexes_per_row_(std::max(1, group_size)),
      kernel_(build_kernel(connection, source, name)) {
  const cl_uint count = kernel_.getInfo<CL_KERNEL_NUM_ARGS>();
  if (count != parameters.size())
    refuse("the kernel {} takes {} arguments, but is given {}", name, count, parameters.size());
  for (cl_uint index = 0; index < count; ++index) {
    const auto what = fmt::format("argument {} of the kernel {} ({})", index + 1, name,
                                  kernel_.getArgInfo<CL_KERNEL_ARG_NAME>(index).c_str());
    check_kind(kernel_, index, parameters[index], what);
    const DeclaredType type =
        type_named(connection, source, kernel_.getArgInfo<CL_KERNEL_ARG_TYPE_NAME>(index));
    check_element(type, parameters[index], what);
    alignments_.push_back(type.bytes > 0 ? type.bytes & -type.bytes : Recipe::slice_alignment);
  }

  const auto required =
      Index(kernel_.getWorkGroupInfo<CL_KERNEL_COMPILE_WORK_GROUP_SIZE>(connection.device)[0]);
  if (required != 0 && required != group_size)
    refuse("the kernel {} requires groups of {}: set group_size to that", name, required);
  if (group_size > connection.traits.largest_group) {
    refuse("group_size is {}, but {} allows at most {}", group_size, connection.traits.info.name,
           connection.traits.largest_group);
  }
  constexpr Index usual_group = 128;
  const auto largest = Index(kernel_.getWorkGroupInfo<CL_KERNEL_WORK_GROUP_SIZE>(connection.device));
  group_ = group_size > 0 ? group_size : std::min({usual_group, largest, connection.traits.largest_group});
}

void JobKernel::launch(const Launcher& launch, std::span<const Parameter> parameters,
                       std::span<const Lease> buffers, Range rows) {
  for (cl_uint index = 0; index < parameters.size(); ++index) {
    if (parameters[index].kind == ArgumentKind::scalar) {
      kernel_.setArg(index, parameters[index].value.size(), parameters[index].value.data());
    } else {
      kernel_.setArg(index, *buffers[index]);
    }
  }
  const Index first = rows.begin * indexes_per_row_;
  const Index count = rows.size() * indexes_per_row_;
  const auto run = [&](Range items, Index group) {
    if (items.size() == 0) return;
    launch(
        kernel_, {std::size_t(items.size()), 1, 1}, {std::size_t(group), 1, 1},
        {std::size_t(items.begin), std::size_t(first % offset_base), std::size_t(first / offset_base + 1)});
  };
  // The kernel never sees an index past the end, so it needs no test for one.
  run({0, round_down(count, group_)}, group_);
  run({round_down(count, group_), count}, 1);
}

}  // namespace hetero::detail
