// {"version": 1, "devices": {DEVICE: {SUBJECT:
//     {"candidates": FINGERPRINT, "kernel": 0, "settled": true, "launches": [[rows, cols, depth], ...]}}}}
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
    std::tie(kernel_, settled_, launches_) =
        std::tuple{entry.at("kernel").get<std::size_t>(), entry.at("settled").get<bool>(),
                   entry.at("launches").get<std::vector<Extent>>()};
  } catch (const nlohmann::json::exception&) {
    // Nothing is known.
  }
}

void Verdict::settle_on(std::size_t kernel, bool lasting) {
  if (settled_ && kernel == kernel_) return;
  if (!lasting) cache_.clear();
  kernel_ = kernel;
  launches_.clear();
  settled_ = changed_ = true;
}

void Verdict::reject() {
  ++kernel_;
  launches_.clear();
  settled_ = false;
  changed_ = true;
}

bool Verdict::trusts(const Extent& launch) const {
  return std::ranges::any_of(launches_, [&](const Extent& proven) {
    return std::ranges::all_of(all_axes, [&](Axis axis) {
      return launch[axis] <= proven[axis] && proven[axis] / reach <= launch[axis];
    });
  });
}

void Verdict::trust(const Extent& launch) {
  if (trusts(launch)) return;
  if (launches_.size() >= most_launches) launches_.erase(launches_.begin());
  launches_.push_back(launch);
  changed_ = true;
}

void Verdict::save() {
  if (!std::exchange(changed_, false) || cache_.empty()) return;
  verdict_file(cache_).update([&](nlohmann::json& file) {
    StoredJson::object_in(StoredJson::object_in(file, "devices"), device_)[subject_] = {
        {"candidates", fingerprint_}, {"kernel", kernel_}, {"settled", settled_}, {"launches", launches_}};
  });
}

}  // namespace hetero::detail
