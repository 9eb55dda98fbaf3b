// What is known of one device's kernels for one type, kept in verdicts.json. Safe from any thread.
#pragma once

#include <filesystem>
#include <map>
#include <mutex>
#include <string>

#include "core/box.hpp"

namespace hetero::detail {

class Verdict {
 public:
  // `candidates` is all that the verdict depends on beside the device. If it differs, nothing is known.
  Verdict(std::filesystem::path cache, std::string device, std::string subject, std::string_view candidates);

  // The place among the candidates of the kernel to try first.
  [[nodiscard]] std::size_t kernel() const;
  // That kernel has passed the full self-test, and no other is clearly faster.
  [[nodiscard]] bool settled() const;

  // With `lasting` false, it holds for this connection only.
  void settle_on(std::size_t kernel, bool lasting);
  // The kernel gave a wrong tile, so the next one is tried first from now on.
  void reject();

  // Whether work of about this size, and no smaller along any axis, has given a right result. Kernels that
  // serve several routines are trusted for each `use` apart.
  [[nodiscard]] bool trusts(const Extent& size, const std::string& use = {}) const;
  void trust(const Extent& size, const std::string& use = {});

  // If it has changed.
  void save();

 private:
  mutable std::mutex mutex_;
  std::filesystem::path cache_;
  std::string device_;
  std::string subject_;
  std::string fingerprint_;
  std::size_t kernel_ = 0;
  bool settled_ = false;
  std::map<std::string, std::vector<Extent>> trusted_;  // by use
  bool changed_ = false;
};

}  // namespace hetero::detail
