// {"version": 1, "devices": {DEVICE: {SUBJECT:
//     {"candidates": FINGERPRINT, "kernel": 0, "settled": true, "launches": [[rows, cols, depth], ...],
//      "uses": {USE: [[rows, cols, depth], ...]}}}}}, where "uses" may be absent
#include "store/verdict_file.hpp"

#include <utility>

#include "store/binary_file.hpp"
#include "store/stored_json.hpp"

namespace hetero::detail {
namespace {

// A launch vouches for those that are up to this many times smaller along each axis.
constexpr Index reach = 8;
constexpr std::size_t most_launches = 256;

StoredJson verdict_file(const std::filesystem::path& cache) { return {cache, "verdicts.json", 1}; }

}  // namespace

Verdict::Verdict(std::filesystem::path cache, std::string device, std::string subject,
                 std::string_view candidates)
    : cache_(std::move(cache)),
      device_(std::move(device)),
      subject_(std::move(subject)),
      fingerprint_(fingerprint(candidates)) {
  if (cache_.empty()) return;
  try {
    const auto entry = verdict_file(cache_).read().at("devices").at(device_).at(subject_);
    if (entry.at("candidates") != fingerprint_) return;
    auto trusted = entry.value("uses", decltype(trusted_){});
    trusted[""] = entry.at("launches").get<std::vector<Extent>>();
    std::tie(kernel_, settled_, trusted_) = std::tuple{entry.at("kernel").get<std::size_t>(),
                                                       entry.at("settled").get<bool>(), std::move(trusted)};
  } catch (const nlohmann::json::exception&) {
    // Nothing is known.
  }
}

std::size_t Verdict::kernel() const {
  const std::lock_guard lock(mutex_);
  return kernel_;
}

bool Verdict::settled() const {
  const std::lock_guard lock(mutex_);
  return settled_;
}

void Verdict::settle_on(std::size_t kernel, bool lasting) {
  const std::lock_guard lock(mutex_);
  if (settled_ && kernel == kernel_) return;
  if (!lasting) cache_.clear();
  kernel_ = kernel;
  trusted_.clear();
  settled_ = changed_ = true;
}

void Verdict::reject() {
  const std::lock_guard lock(mutex_);
  if (settled_) ++kernel_;  // calls that ran side by side may each find it wrong
  trusted_.clear();
  settled_ = false;
  changed_ = true;
}

bool Verdict::trusts(const Extent& size, const std::string& use) const {
  const std::lock_guard lock(mutex_);
  const auto found = trusted_.find(use);
  return found != trusted_.end() && std::ranges::any_of(found->second, [&](const Extent& proven) {
           return std::ranges::all_of(all_axes, [&](Axis axis) {
             return size[axis] <= proven[axis] && proven[axis] / reach <= size[axis];
           });
         });
}

void Verdict::trust(const Extent& size, const std::string& use) {
  if (trusts(size, use)) return;
  const std::lock_guard lock(mutex_);
  std::vector<Extent>& sizes = trusted_[use];
  if (sizes.size() >= most_launches) sizes.erase(sizes.begin());
  sizes.push_back(size);
  changed_ = true;
}

void Verdict::save() {
  const std::lock_guard lock(mutex_);
  if (!std::exchange(changed_, false) || cache_.empty()) return;
  auto uses = trusted_;
  uses.erase("");
  verdict_file(cache_).update([&](nlohmann::json& file) {
    nlohmann::json& entry = StoredJson::object_in(StoredJson::object_in(file, "devices"), device_)[subject_];
    entry = {
        {"candidates", fingerprint_}, {"kernel", kernel_}, {"settled", settled_}, {"launches", trusted_[""]}};
    if (!uses.empty()) entry["uses"] = uses;
  });
}

}  // namespace hetero::detail
