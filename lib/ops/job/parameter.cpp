#include "ops/job/parameter.hpp"

#include "core/refuse.hpp"

namespace hetero::detail {
namespace {

Parameter parameter_from(const Job& job, const JobArgument& argument, std::size_t position) {
  auto* data = static_cast<std::byte*>(const_cast<void*>(argument.data));
  const auto element = Index(argument.element_bytes);
  Parameter parameter{
      argument.kind, argument.number, element, data, Index(argument.elements) * element, 0, 0, 0, {}};
  if (argument.kind == ArgumentKind::whole) return parameter;
  if (!parameter.is_slice()) {
    parameter.value.assign(data, data + element);
    if (argument.kind == ArgumentKind::scalar) return parameter;
    parameter.data = static_cast<std::byte*>(argument.result);
    if (job.group_size == 0)
      refuse("argument {} is a reduction, to which each work-group adds one value: set group_size", position);
    parameter.row_bytes = element;
    return parameter;
  }
  if (argument.per_index < 1)
    refuse("argument {} has {} elements for each index: it needs at least 1", position, argument.per_index);
  if (job.size > Index(argument.elements) / argument.per_index) {
    refuse("argument {} is too short: it has {} elements, but the range needs {} x {}", position,
           argument.elements, job.size, argument.per_index);
  }
  parameter.index_bytes = job.size > 0 ? argument.per_index * element : 0;
  const Index halo = argument.halo;
  if (halo < 0) refuse("argument {} has a halo of {}: use 0 or more indexes", position, halo);
  parameter.halo_bytes =
      std::min(halo, Index(argument.elements) / argument.per_index + 1) * parameter.index_bytes;
  parameter.bytes = std::min(parameter.bytes, job.size * parameter.index_bytes + parameter.halo_bytes);
  parameter.row_bytes = std::min<Index>(job.size, std::max(1, job.group_size)) * parameter.index_bytes;
  return parameter;
}

bool share_memory(const Parameter& first, const Parameter& second) {
  if (first.kind == ArgumentKind::scalar || second.kind == ArgumentKind::scalar || first.bytes == 0 ||
      second.bytes == 0)
    return false;
  return std::less{}(first.data, second.data + second.bytes) &&
         std::less{}(second.data, first.data + first.bytes);
}

}  // namespace

const char* spelling_of(ArgumentKind kind) {
  return std::array{"a scalar", "whole()", "in()", "out()", "in_out()", "reduce()"}[int(kind)];
}

std::vector<Parameter> checked_parameters(const Job& job, std::span<const JobArgument> arguments) {
  constexpr Index largest_size = Index{1} << 56;
  if (job.size < 0 || job.size > largest_size)
    refuse("the job's size is {}: use 0 to {}", job.size, largest_size);
  if (job.group_size < 0) refuse("group_size is {}: use 0 to leave it open, or a size", job.group_size);
  if (job.source.empty() || job.kernel.empty())
    refuse("a job needs its OpenCL source, and the name of the kernel in it");
  std::vector<Parameter> parameters;
  for (const JobArgument& argument : arguments) {
    const Parameter added = parameter_from(job, argument, parameters.size() + 1);
    for (std::size_t earlier = 0; earlier < parameters.size(); ++earlier) {
      if ((added.is_downloaded() || parameters[earlier].is_downloaded()) &&
          share_memory(added, parameters[earlier])) {
        refuse(
            "arguments {} and {} overlap, and one is written: pass the array once with in_out(), or write to "
            "a copy",
            earlier + 1, parameters.size() + 1);
      }
    }
    parameters.push_back(added);
  }
  if (std::ranges::none_of(parameters, &Parameter::is_downloaded))
    refuse("the job has no result: give it an out(), in_out() or reduce() argument");
  return parameters;
}

}  // namespace hetero::detail
