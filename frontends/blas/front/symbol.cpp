#include "front/symbol.hpp"

#include <dlfcn.h>
#include <link.h>

#include <climits>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <initializer_list>

#include "front/integer_width.hpp"

namespace hetero::blas {
namespace {

struct LoadedObject {
  int objects_to_skip = 0;
  char path[PATH_MAX] = "";
};

// The path is copied out because dlopen, called from inside the walk, could deadlock.
int copy_path(dl_phdr_info* info, std::size_t /*size*/, void* data) {
  auto& object = *static_cast<LoadedObject*>(data);
  if (object.objects_to_skip-- > 0) return 0;
  std::snprintf(object.path, sizeof object.path, "%s", info->dlpi_name);
  return 1;
}

// It begins as one address, and becomes the loaded segment that holds it, if one does.
struct Segment {
  std::uintptr_t first;
  std::uintptr_t last;
  const char* path = nullptr;
};

int widen_segment(dl_phdr_info* info, std::size_t /*size*/, void* data) {
  auto& segment = *static_cast<Segment*>(data);
  for (int index = 0; index < info->dlpi_phnum; ++index) {
    const ElfW(Phdr)& header = info->dlpi_phdr[index];
    const std::uintptr_t first = info->dlpi_addr + header.p_vaddr;
    if (header.p_type != PT_LOAD || segment.first - first >= header.p_memsz) continue;
    segment = {first, first + header.p_memsz - 1, info->dlpi_name};
    return 1;
  }
  return 0;
}

// dladdr would also look for the nearest symbol, among the thousands of a BLAS.
Segment segment_with(std::uintptr_t address) {
  Segment segment{address, address};
  dl_iterate_phdr(widen_segment, &segment);
  return segment;
}

// The program itself has no path.
void* library_of(const Segment& segment) {
  const bool has_path = segment.path != nullptr && *segment.path != 0;
  return has_path ? dlopen(segment.path, RTLD_LAZY | RTLD_NOLOAD) : nullptr;
}

// Python and its like load a BLAS with RTLD_LOCAL, where RTLD_NEXT does not look.
void* search_loaded_objects(const char* name) {
  for (int index = 1;; ++index) {  // the first is the program
    LoadedObject object{index};
    if (dl_iterate_phdr(copy_path, &object) == 0) return nullptr;
    void* handle = dlopen(object.path, RTLD_LAZY | RTLD_NOLOAD);
    if (handle == nullptr) continue;
    void* definition = dlsym(handle, name);
    // The handle stays open, so that the definition cannot be unloaded.
    if (definition != nullptr && !is_ours(definition)) return definition;
    dlclose(handle);
  }
}

void* first_symbol(void* library, std::initializer_list<const char*> names) {
  for (const char* name : names) {
    if (void* symbol = dlsym(library, name)) return symbol;
  }
  return nullptr;
}

// In this library or in those that it needs; or else the first anywhere.
void* definition_seen_by(void* library, const char* name) {
  void* const definition = library != nullptr ? dlsym(library, name) : nullptr;
  return definition != nullptr && !is_ours(definition) ? definition : find_hidden_definition(name);
}

// A process may hold several BLAS libraries, each with a limit of its own, as NumPy and SciPy do.
ThreadQuery thread_query_of(void* library) {
  void* query =
      first_symbol(library, {"openblas_get_num_threads", "openblas_get_num_threads64_",
                             "scipy_openblas_get_num_threads", "scipy_openblas_get_num_threads64_"});
  if (query == nullptr) {
    query = first_symbol(library, {"MKL_Get_Max_Threads", "bli_thread_get_num_threads"});
  } else if (void* openmp_query = dlsym(library, "omp_get_max_threads")) {
    query = openmp_query;  // an OpenBLAS built on OpenMP updates its own count only in its next call
  }
  return reinterpret_cast<ThreadQuery>(query);
}

// All these names have six letters, between the same prefix and suffix.
void* divide_and_conquer_behind(const char* name, void* library) {
  const char* const routine = name + (std::strstr(name, "scipy_") == name ? std::strlen("scipy_") : 0);
  const auto has = [&](const char* letters) { return std::strstr(routine, letters) != nullptr; };
  const char* const solver = has("gesdd_") ? "dbdsdc" : has("evd_") || has("gvd_") ? "dstedc" : nullptr;
  if (solver == nullptr) return nullptr;
  char other[32];
  std::snprintf(other, sizeof other, "%.*s%s%s", int(routine - name), name, solver,
                routine + std::strlen(solver));
  return dlsym(library, other);
}

}  // namespace

void* library_with(const void* function) {
  return library_of(segment_with(reinterpret_cast<std::uintptr_t>(function)));
}

bool is_ours(const void* function) {
  const Segment code = segment_with(reinterpret_cast<std::uintptr_t>(&widen_segment));
  return reinterpret_cast<std::uintptr_t>(function) - code.first <= code.last - code.first;
}

void* find_hidden_definition(const char* name) {
  void* definition = dlsym(RTLD_NEXT, name);
  return definition != nullptr ? definition : search_loaded_objects(name);
}

Definition Symbol::bind(std::uintptr_t caller) {
  Binding binding{0, UINTPTR_MAX, {dlsym(RTLD_NEXT, name_)}, nullptr};
  Definition& found = binding.definition;
  // The dynamic linker too prefers a public definition to the caller's own.
  void* callers_library = nullptr;
  if (found.function == nullptr) {
    const Segment segment = segment_with(caller);
    binding.first = segment.first;
    binding.last = segment.last;
    // It stays open, so that no other library takes its addresses.
    callers_library = library_of(segment);
    found.function = definition_seen_by(callers_library, name_);
  }
  void* const library = library_with(found.function);
  if (library != nullptr) {
    found.threads = thread_query_of(library);
    found.divide_and_conquer = divide_and_conquer_behind(name_, library);
  }
  found.wide = takes_wide_integers(name_, [&](const char* other) {
    return library != nullptr ? dlsym(library, other) : definition_seen_by(callers_library, other);
  });
  if (library != nullptr) dlclose(library);
  dlerror();  // our misses are not the program's errors

  // With no memory, the next call searches again.
  if (auto* const kept = static_cast<Binding*>(std::malloc(sizeof(Binding)))) {
    *kept = binding;
    while (!bindings_.compare_exchange_weak(kept->next, kept)) {
    }
  }
  return found;
}

}  // namespace hetero::blas
