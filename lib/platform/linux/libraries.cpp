#include "platform/linux/libraries.hpp"

#include <dlfcn.h>
#include <link.h>

#include <algorithm>

namespace hetero::detail {

Library::Library(const std::string& name) {
  void* handle = dlopen(name.empty() ? nullptr : name.c_str(), RTLD_LAZY | RTLD_NOLOAD);
  if (handle == nullptr) return;
  handle_.reset(handle, dlclose);
  dlinfo(handle, RTLD_DI_LINKMAP, &map_);
}

std::vector<Library> Library::all() {
  // dlopen must wait until the walk is over, since the two take the linker's locks in opposite orders.
  std::vector<std::string> names;
  dl_iterate_phdr(
      [](dl_phdr_info* library, std::size_t, void* list) {
        static_cast<decltype(&names)>(list)->emplace_back(library->dlpi_name);
        return 0;
      },
      &names);
  std::vector<Library> libraries;
  libraries.reserve(names.size());
  for (const std::string& name : names) libraries.push_back(Library(name));
  return libraries;
}

std::size_t Library::count() {
  std::size_t count = 0;
  dl_iterate_phdr(
      [](dl_phdr_info*, std::size_t, void* sum) {
        ++*static_cast<std::size_t*>(sum);
        return 0;
      },
      &count);
  return count;
}

void* Library::symbol(const char* name) const {
  void* address = map_ != nullptr ? dlsym(handle_.get(), name) : nullptr;
  return contains(address) ? address : nullptr;
}

bool Library::contains(const void* code) const {
  Dl_info place{};
  void* owner = nullptr;
  return code != nullptr && dladdr1(code, &place, &owner, RTLD_DL_LINKMAP) != 0 && owner == map_;
}

std::vector<Library> Library::needed() const {
  std::vector<Library> libraries;
  if (map_ == nullptr) return libraries;
  const link_map& map = *static_cast<const link_map*>(map_);
  ElfW(Addr) strings = 0;
  for (const ElfW(Dyn)* entry = map.l_ld; entry->d_tag != DT_NULL; ++entry) {
    if (entry->d_tag == DT_STRTAB) strings = entry->d_un.d_ptr;
  }
  if (strings < map.l_addr) strings += map.l_addr;  // a read-only table is not relocated
  for (const ElfW(Dyn)* entry = map.l_ld; entry->d_tag != DT_NULL; ++entry) {
    if (entry->d_tag == DT_NEEDED)
      libraries.push_back(Library(reinterpret_cast<const char*>(strings + entry->d_un.d_val)));
  }
  return libraries;
}

bool Library::links_with(const void* code) const {
  std::vector<Library> reached{*this};
  for (std::size_t next = 0; next < reached.size(); ++next) {
    if (reached[next].contains(code)) return true;
    for (const Library& library : reached[next].needed()) {
      if (std::ranges::find(reached, library.map_, &Library::map_) == reached.end())
        reached.push_back(library);
    }
  }
  return false;
}

// The loader finds a driver by this function, and has one of that name itself.
bool Library::is_opencl_driver() const {
  return symbol("clGetExtensionFunctionAddress") != nullptr &&
         std::string_view(static_cast<const link_map*>(map_)->l_name).find("/libOpenCL") == std::string::npos;
}

}  // namespace hetero::detail
