// The shared libraries in this process, and which of them are OpenCL drivers.
#pragma once

#include <memory>
#include <string>
#include <vector>

namespace hetero::detail {

// A library that is loaded already. It stays so while this lives.
class Library {
 public:
  // In the order in which they were loaded.
  static std::vector<Library> all();
  static std::size_t count();

  // Null unless this library itself defines it.
  [[nodiscard]] void* symbol(const char* name) const;
  [[nodiscard]] bool contains(const void* code) const;
  // Whether the code is in this library or in one that it is linked with, at any remove.
  [[nodiscard]] bool links_with(const void* code) const;
  [[nodiscard]] bool is_opencl_driver() const;

 private:
  explicit Library(const std::string& name);
  [[nodiscard]] std::vector<Library> needed() const;

  std::shared_ptr<void> handle_;
  void* map_ = nullptr;  // the dynamic linker's record; null if the library has gone
};

}  // namespace hetero::detail
