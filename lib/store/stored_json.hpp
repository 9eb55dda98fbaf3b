// JSON files in the cache folder, each with a format version.
#pragma once

#include <filesystem>
#include <functional>
#include <nlohmann/json.hpp>

#include "platform/folder_lock.hpp"
#include "platform/memory.hpp"
#include "platform/private_file.hpp"

namespace hetero::detail {

class StoredJson {
 public:
  StoredJson(const std::filesystem::path& folder, const char* name, int version)
      : path_(folder.empty() || !has_memory() ? std::filesystem::path{} : folder / name), version_(version) {}

  // An empty object if the file is absent, damaged or of another version.
  [[nodiscard]] nlohmann::json read() const {
    auto json = parse();
    return version_of(json) == version_ ? json : nlohmann::json::object();
  }

  // Applies `change` to what is stored now, so that other processes' entries survive. A file that a later
  // release wrote is left alone. False if nothing was written.
  bool update(const std::function<void(nlohmann::json&)>& change) const {
    if (path_.empty()) return false;
    const FolderLock lock(path_.parent_path());
    if (!lock.is_held()) return false;
    auto json = parse();
    if (version_of(json) > version_) return false;
    if (version_of(json) != version_) json = {{"version", version_}};
    change(json);
    return write_private_file(path_,
                              json.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace) + '\n');
  }

  // The object under `key`, made afresh if something else is there.
  static nlohmann::json& object_in(nlohmann::json& parent, const std::string& key) {
    if (!parent[key].is_object()) parent[key] = nlohmann::json::object();
    return parent[key];
  }

 private:
  // nlohmann-json allocates in its destructors, where a failure ends the process. So under a limit it is used
  // only with more to spare than any of the files needs.
  static bool has_memory() { return spare_address_space() >= 8 << 20; }

  [[nodiscard]] nlohmann::json parse() const {
    const auto text = path_.empty() ? std::nullopt : read_private_file(path_);
    // Copying and writing a value recurse, so one nested without end would overflow the stack.
    constexpr int deepest = 16;
    return nlohmann::json::parse(
        text.value_or(""), [](int depth, auto, auto&) { return depth <= deepest; }, false);
  }

  static long long version_of(const nlohmann::json& json) {
    const auto found = json.find("version");
    return found != json.end() && found->is_number_integer() ? found->get<long long>() : 0;
  }

  std::filesystem::path path_;
  int version_;
};

}  // namespace hetero::detail
