#include "ops/job/job_kernel.hpp"

#include <fmt/ranges.h>

#include "core/refuse.hpp"
#include "opencl/build.hpp"

namespace hetero::detail {
namespace {

// A part's first index travels in the offsets of the two unused dimensions, so that the kernel needs no
// hidden argument. Some drivers keep offsets in 32 bits; and PoCL compiles again when all are zero.
constexpr Index offset_base = Index{1} << 30;
constexpr std::string_view prelude = R"(
long hetero_index(void) { return ((long)get_global_offset(2) - 1) * 0x40000000 + get_global_offset(1) + get_global_id(0); }
size_t hetero_global_id(uint dimension) { return dimension == 0 ? get_global_id(0) : 0; }
size_t hetero_global_size(uint dimension) { return dimension == 0 ? HETERO_SIZE : 1; }
size_t hetero_num_groups(uint dimension) {
  return dimension == 0 ? (HETERO_SIZE + get_local_size(0) - 1) / get_local_size(0) : 1;
}
#define get_global_id(dimension) hetero_global_id(dimension)
#define get_global_size(dimension) hetero_global_size(dimension)
#define get_num_groups(dimension) hetero_num_groups(dimension)
#define get_global_offset(dimension) ((size_t)0)
#define get_work_dim() 1u
)";

std::string with_prelude(const std::string& source, Index size) {
  return fmt::format("#define HETERO_SIZE {}ul{}{}", asks_for_size(source) ? size : 0, prelude, source);
}

// From source each time, since a stored binary need not describe its arguments. Drivers cache these builds.
BuiltProgram build_from(const Connection& connection, const std::string& source) {
  return {connection, source, "-cl-kernel-arg-info", BuiltProgram::From::source};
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
  const auto lanes = std::ranges::find(widths, std::string_view(name).substr(base.size()),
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
  const auto known = std::ranges::find(numbers, base, &DeclaredType::name);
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

cl::Kernel build_kernel(const Connection& connection, const std::string& source, const std::string& name,
                        Index size) {
  try {
    return build_from(connection, with_prelude(source, size)).kernel(name.c_str());
  } catch (const BuildError& error) {
    throw Error(ErrorCode::build_failed,
                fmt::format("the kernel {} does not build for {}:\n{}", name, connection.traits.info.name,
                            log_with_own_line_numbers(connection, source, error)));
  } catch (const cl::Error& error) {
    if (error.err() == CL_INVALID_KERNEL_NAME) refuse("the source has no kernel named {}", name);
    throw;
  }
}

// A buffer argument cannot point into a buffer's middle, so a kernel with halos is called from one that skips
// them. That takes their sizes as further arguments.
cl::Kernel skipping_halos(const Connection& connection, const std::string& program, const cl::Kernel& kernel,
                          const std::string& name, std::span<const Parameter> parameters) {
  std::vector<std::string> declared;
  std::vector<std::string> passed;
  std::string halos;
  for (cl_uint index = 0; index < parameters.size(); ++index) {
    const auto space = kernel.getArgInfo<CL_KERNEL_ARG_ADDRESS_QUALIFIER>(index);
    const char* qualifier = space == CL_KERNEL_ARG_ADDRESS_PRIVATE    ? ""
                            : space == CL_KERNEL_ARG_ADDRESS_CONSTANT ? "constant"
                                                                      : "global";
    declared.push_back(fmt::format("{} {} p{}", qualifier,
                                   kernel.getArgInfo<CL_KERNEL_ARG_TYPE_NAME>(index).c_str(), index));
    passed.push_back(fmt::format("p{}", index));
    if (parameters[index].halo_bytes == 0) continue;
    halos += fmt::format(", ulong halo{}", index);
    passed.back() = fmt::format("({0} void*)(({0} char*)p{1} + halo{1})", qualifier, index);
  }
  return build_from(connection, fmt::format("{}\nkernel void hetero_skip_halos({}{}) {{ {}({}); }}", program,
                                            fmt::join(declared, ", "), halos, name, fmt::join(passed, ", ")))
      .kernel("hetero_skip_halos");
}

}  // namespace

bool asks_for_size(std::string_view source) {
  return source.find("get_global_size") != std::string_view::npos ||
         source.find("get_num_groups") != std::string_view::npos;
}

JobKernel::JobKernel(const Connection& connection, const std::string& source, const std::string& name,
                     Index size, int group_size, std::span<const Parameter> parameters)
    : name_(name),
      indexes_per_row_(std::max(1, group_size)),
      kernel_(build_kernel(connection, source, name, size)) {
  const std::string program = with_prelude(source, size);
  const cl_uint count = kernel_.getInfo<CL_KERNEL_NUM_ARGS>();
  if (count != parameters.size())
    refuse("the kernel {} takes {} arguments, but is given {}", name, count, parameters.size());
  for (cl_uint index = 0; index < count; ++index) {
    const auto what = fmt::format("argument {} of the kernel {} ({})", index + 1, name,
                                  kernel_.getArgInfo<CL_KERNEL_ARG_NAME>(index).c_str());
    check_kind(kernel_, index, parameters[index], what);
    const DeclaredType type =
        type_named(connection, program, kernel_.getArgInfo<CL_KERNEL_ARG_TYPE_NAME>(index));
    check_element(type, parameters[index], what);
    alignments_.push_back(type.bytes > 0 ? type.bytes & -type.bytes : PassBuilder::slice_alignment);
  }

  const auto required =
      Index(kernel_.getWorkGroupInfo<CL_KERNEL_COMPILE_WORK_GROUP_SIZE>(connection.device)[0]);
  if (required != 0 && required != group_size)
    refuse("the kernel {} requires groups of {}: set group_size to that", name, required);
  if (group_size > connection.traits.largest_group) {
    refuse("group_size is {}, but {} allows at most {}", group_size, connection.traits.info.name,
           connection.traits.largest_group);
  }
  // NVIDIA grants more than it reports, and refuses the build beyond that.
  const auto local_bytes = Index(kernel_.getWorkGroupInfo<CL_KERNEL_LOCAL_MEM_SIZE>(connection.device));
  if (local_bytes > connection.traits.local_bytes && connection.traits.nvidia_capability == 0) {
    refuse("the kernel {} needs {} bytes of local memory, but {} has {}", name, local_bytes,
           connection.traits.info.name, connection.traits.local_bytes);
  }
  if (std::ranges::any_of(parameters, &Parameter::halo_bytes))
    kernel_ = skipping_halos(connection, program, kernel_, name, parameters);
  constexpr Index usual_group = 128;
  const auto largest = Index(kernel_.getWorkGroupInfo<CL_KERNEL_WORK_GROUP_SIZE>(connection.device));
  group_ = group_size > 0 ? group_size : std::min({usual_group, largest, connection.traits.largest_group});
}

void JobKernel::launch(const Launcher& launch, std::span<const Parameter> parameters,
                       std::span<const SharedBuffer> buffers, Range rows) {
  for (cl_uint index = 0, next_halo = parameters.size(); index < parameters.size(); ++index) {
    if (const Index halo = parameters[index].halo_bytes; halo > 0)
      kernel_.setArg(next_halo++, cl_ulong(std::min(halo, rows.begin * parameters[index].row_bytes)));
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
