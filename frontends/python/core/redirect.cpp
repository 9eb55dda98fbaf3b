#include "core/redirect.hpp"

#include <dlfcn.h>
#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <map>
#include <set>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "core/stopwatches.hpp"
#include "front/symbol.hpp"

namespace hetero::python {
namespace {

struct LoadedObject {
  std::string path;
  ElfW(Addr) base;
  std::span<const ElfW(Phdr)> segments;
};

// An entry of an object's global offset table.
struct Import {
  const char* name;
  void** slot;
  bool is_read_only;
};

std::vector<LoadedObject> loaded_objects() {
  std::vector<LoadedObject> objects;
  dl_iterate_phdr(
      [](dl_phdr_info* info, std::size_t, void* list) {
        static_cast<decltype(&objects)>(list)->push_back(
            {info->dlpi_name, info->dlpi_addr, {info->dlpi_phdr, info->dlpi_phnum}});
        return 0;
      },
      &objects);
  return objects;
}

unsigned long long objects_ever_loaded() {
  unsigned long long count = 0;
  dl_iterate_phdr(
      [](dl_phdr_info* info, std::size_t, void* result) {
        *static_cast<decltype(&count)>(result) = info->dlpi_adds;
        return 1;
      },
      &count);
  return count;
}

// A driver that is starting on another thread may have loaded it again meanwhile, at another address.
bool is_still_at(void* handle, ElfW(Addr) base) {
  const link_map* map = nullptr;
  return dlinfo(handle, RTLD_DI_LINKMAP, static_cast<void*>(&map)) == 0 && map->l_addr == base;
}

ElfW(Addr) page_of(ElfW(Addr) address) { return address - address % ElfW(Addr)(sysconf(_SC_PAGESIZE)); }

bool holds_a_function(ElfW(Xword) kind) {
#if defined(__x86_64__)
  return kind == R_X86_64_JUMP_SLOT || kind == R_X86_64_GLOB_DAT;
#else
  return kind == R_AARCH64_JUMP_SLOT || kind == R_AARCH64_GLOB_DAT;
#endif
}

// Those that it does not define itself.
std::vector<Import> imports_of(const LoadedObject& object) {
  std::map<ElfW(Sxword), ElfW(Addr)> tags;
  ElfW(Addr) sealed_begin = 0;
  ElfW(Addr) sealed_end = 0;
  for (const ElfW(Phdr) & segment : object.segments) {
    const ElfW(Addr) start = object.base + segment.p_vaddr;
    if (segment.p_type == PT_GNU_RELRO)
      std::tie(sealed_begin, sealed_end) = std::pair(page_of(start), page_of(start + segment.p_memsz));
    if (segment.p_type != PT_DYNAMIC) continue;
    for (const auto* entry = reinterpret_cast<const ElfW(Dyn)*>(start); entry->d_tag != DT_NULL; ++entry)
      tags[entry->d_tag] = entry->d_un.d_ptr;
  }
  // The dynamic linker adds the base to these only where it can write them.
  const auto address_of = [&](ElfW(Sxword) tag) {
    return tags[tag] + (tags[tag] < object.base ? object.base : 0);
  };
  const auto* symbols = reinterpret_cast<const ElfW(Sym)*>(address_of(DT_SYMTAB));
  const auto* names = reinterpret_cast<const char*>(address_of(DT_STRTAB));
  std::vector<Import> imports;
  for (const auto& [table, bytes] : {std::pair{DT_JMPREL, DT_PLTRELSZ}, {DT_RELA, DT_RELASZ}}) {
    const std::span entries(reinterpret_cast<const ElfW(Rela)*>(address_of(table)),
                            tags[bytes] / sizeof(ElfW(Rela)));
    for (const ElfW(Rela) & entry : entries) {
      if (!holds_a_function(ELF64_R_TYPE(entry.r_info))) continue;
      const ElfW(Sym)& symbol = symbols[ELF64_R_SYM(entry.r_info)];
      const ElfW(Addr) slot = object.base + entry.r_offset;
      if (symbol.st_shndx == SHN_UNDEF)
        imports.push_back({names + symbol.st_name, reinterpret_cast<void**>(slot),
                           slot >= sealed_begin && slot < sealed_end});
    }
  }
  return imports;
}

// Other threads may be calling through it. If its page cannot be opened, the calls stay where they went.
void point(const Import& entry, void* function) {
  void* const page = reinterpret_cast<void*>(page_of(reinterpret_cast<ElfW(Addr)>(entry.slot)));
  if (entry.is_read_only && mprotect(page, 1, PROT_READ | PROT_WRITE) != 0) return;
  std::atomic_ref(*entry.slot).store(function);
  if (entry.is_read_only) mprotect(page, 1, PROT_READ);
}

class Redirection {
 public:
  std::vector<std::string> extend() {
    if (const auto loaded = objects_ever_loaded(); std::exchange(loaded_, loaded) == loaded) return {};
    for (const LoadedObject& object : loaded_objects()) {
      if (!seen_.emplace(object.path, object.base).second) continue;
      void* const handle =
          object.path.empty() ? nullptr : dlopen(object.path.c_str(), RTLD_LAZY | RTLD_NOLOAD);
      // One that has been changed must stay loaded.
      if (handle != nullptr && !(is_still_at(handle, object.base) && redirect(object, handle)))
        dlclose(handle);
    }
    dlerror();  // our misses are not the program's errors
    return std::exchange(left_alone_, {});
  }

 private:
  bool redirect(const LoadedObject& object, void* handle) {
    bool changed = false;
    for (const Import& entry : imports_of(object)) {
      void* const ours = ours_named(entry.name);
      const std::string lacking = timed_routine_in(entry.name);
      void* const original = ours != nullptr || !lacking.empty() ? dlsym(handle, entry.name) : nullptr;
      if (original == nullptr) continue;
      // Ours passes calls on to one definition. A library that has a BLAS of its own under the same names
      // keeps it.
      if (ours != nullptr && original != hidden_definition(entry.name)) {
        left_alone_.push_back(object.path);
      } else if (void* const function =
                     ours != nullptr ? ours : stopwatch_for(lacking, bound(entry, original))) {
        point(entry, function);
        changed = true;
      }
    }
    return changed;
  }

  // The dynamic linker prefers a definition that the whole process sees.
  static void* bound(const Import& entry, void* own) {
    static void* const program = dlopen(nullptr, RTLD_LAZY);
    void* const global = dlsym(program, entry.name);
    return global != nullptr ? global : own;
  }

  static void* ours_named(const char* name) {
    static void* const handle = blas::library_with(reinterpret_cast<void*>(&redirect_symbols));
    // Most imports are passed over by their looks, which is quicker than asking. ScaLAPACK's hint passes
    // nothing on.
    const std::string_view text(name);
    if ((!text.ends_with('_') && text.find("cblas_") == std::string_view::npos) || text == "pilaenv_")
      return nullptr;
    void* const function = dlsym(handle, name);
    return function != nullptr && blas::is_ours(function) ? function : nullptr;
  }

  // The search opens every library, and SciPy alone has several modules that import the same hundred names.
  void* hidden_definition(const char* name) {
    void*& known = hidden_[name];
    return known != nullptr ? known : known = blas::find_hidden_definition(name);
  }

  std::set<std::pair<std::string, ElfW(Addr)>> seen_;
  std::map<std::string, void*> hidden_;
  unsigned long long loaded_ = 0;
  std::vector<std::string> left_alone_;
};

Redirection& redirection() {
  static Redirection only;
  return only;
}

}  // namespace

std::vector<std::string> redirect_symbols() { return redirection().extend(); }

blas::ThreadQuery numpy_threads() {
  // In its wheels, and in a distribution's build.
  static constinit std::array<blas::Symbol, 2> symbols{blas::Symbol("scipy_cblas_dgemm64_"),
                                                       blas::Symbol("cblas_dgemm")};
  for (blas::Symbol& symbol : symbols) {
    const blas::Definition own = symbol.definition_for(nullptr);
    if (own.function != nullptr) return own.threads;
  }
  return nullptr;
}

}  // namespace hetero::python
