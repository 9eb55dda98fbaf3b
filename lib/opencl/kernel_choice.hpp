// The one way in which a device comes by a kernel that has several variants, the best first. A variant is
// built and self-tested, and the first that passes is remembered. If a check of its results later finds it
// wrong, its verdict moves on to the next.
#pragma once

#include <fmt/format.h>

#include "opencl/build.hpp"
#include "opencl/errors.hpp"
#include "store/verdict_file.hpp"

namespace hetero::detail {

template <class Kernels>
struct Chosen {
  std::unique_ptr<Kernels> kernels;  // null if there are none
  std::shared_ptr<Verdict> verdict;
  std::size_t place = 0;
};

// The place of the first variant that `works`, from `first` on and round again.
inline std::optional<std::size_t> first_that_works(std::size_t count, std::size_t first,
                                                   const std::function<bool(std::size_t)>& works) {
  for (std::size_t tried = 0; tried < count; ++tried) {
    if (const std::size_t place = (first % count + tried) % count; works(place)) return place;
  }
  return std::nullopt;
}

// Kernels have programs().
template <class Kernels>
class KernelChoice {
 public:
  struct Variants {
    std::vector<std::string> names;
    std::function<std::unique_ptr<Kernels>(std::size_t place, BuiltProgram::From)> build;
    // Throws WrongResult. It may be brief with a variant that has passed before.
    std::function<void(Kernels&, bool passed_before)> self_test{};
    std::function<bool(std::size_t place)> suits_device{};  // if not all do
  };

  KernelChoice(std::shared_ptr<Verdict> verdict, Variants variants)
      : verdict_(std::move(verdict)), variants_(std::move(variants)), built_(variants_.names.size() + 1) {}

  // The place after the last variant. It stands for doing without, and always works.
  [[nodiscard]] std::size_t none() const { return variants_.names.size(); }

  bool works(std::size_t place) {
    if (place == none()) return true;
    if (variants_.suits_device && !variants_.suits_device(place)) return false;
    for (const auto from : {BuiltProgram::From::cache_or_source, BuiltProgram::From::source}) {
      std::unique_ptr<Kernels> kernels;
      try {
        kernels = variants_.build(place, from);
        if (variants_.self_test)
          variants_.self_test(*kernels, verdict_->settled() && place == verdict_->kernel());
        for (const BuiltProgram* program : kernels->programs()) program->save();
        built_[place] = std::move(kernels);
        return true;
      } catch (const std::exception& error) {
        if (kernels && std::ranges::any_of(kernels->programs(), &BuiltProgram::came_from_cache)) continue;
        if (first_failure_.empty())
          first_failure_ = fmt::format("the {} kernel: {}", variants_.names[place], describe(error));
        lasting_ &= dynamic_cast<const BuildError*>(&error) != nullptr ||
                    dynamic_cast<const WrongResult*>(&error) != nullptr;
        break;
      }
    }
    return false;
  }

  // For a variant that works.
  Kernels& operator[](std::size_t place) { return *built_[place]; }

  // These two begin with the verdict's own.
  std::optional<std::size_t> first() { return first_among(none()); }
  std::size_t first_or_none() { return first_among(none() + 1).value_or(none()); }

  // Throws if there is no place.
  Chosen<Kernels> settle_on(std::optional<std::size_t> place) {
    if (!place) throw std::runtime_error("no kernel works on this device; " + first_failure_);
    verdict_->settle_on(*place, lasting_);
    verdict_->save();
    return {std::move(built_[*place]), verdict_, *place};
  }

 private:
  std::optional<std::size_t> first_among(std::size_t count) {
    return first_that_works(count, verdict_->kernel(), [this](std::size_t place) { return works(place); });
  }

  std::shared_ptr<Verdict> verdict_;
  Variants variants_;
  std::vector<std::unique_ptr<Kernels>> built_;
  std::string first_failure_;
  bool lasting_ = true;  // no variant was passed over for a reason that may go away
};

}  // namespace hetero::detail
