#include "front/symbol.hpp"

#include <dlfcn.h>
#include <link.h>

#include <climits>
#include <cstdio>
#include <initializer_list>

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

bool in_same_object(const void* first, const void* second) {
  Dl_info one;
  Dl_info other;
  return dladdr(first, &one) != 0 && dladdr(second, &other) != 0 && one.dli_fbase == other.dli_fbase;
}

// Python and its like load a BLAS with RTLD_LOCAL, where RTLD_NEXT does not look.
void* search_loaded_objects(const char* name, const void* ours) {
  for (int index = 1;; ++index) {  // the first is the program
    LoadedObject object{index};
    if (dl_iterate_phdr(copy_path, &object) == 0) return nullptr;
    void* handle = dlopen(object.path, RTLD_LAZY | RTLD_NOLOAD);
    if (handle == nullptr) continue;
    void* definition = dlsym(handle, name);
    // The handle stays open, so that the definition cannot be unloaded.
    if (definition != nullptr && !in_same_object(definition, ours)) return definition;
    dlclose(handle);
  }
}

void* first_symbol(void* library, std::initializer_list<const char*> names) {
  for (const char* name : names) {
    if (void* symbol = dlsym(library, name)) return symbol;
  }
  return nullptr;
}

// A process may hold several BLAS libraries, each with a limit of its own, as NumPy and SciPy do.
ThreadQuery thread_query_beside(const void* definition) {
  Dl_info info;
  void* library = dladdr(definition, &info) != 0 ? dlopen(info.dli_fname, RTLD_LAZY | RTLD_NOLOAD) : nullptr;
  if (library == nullptr) return nullptr;
  void* query =
      first_symbol(library, {"openblas_get_num_threads", "openblas_get_num_threads64_",
                             "scipy_openblas_get_num_threads", "scipy_openblas_get_num_threads64_"});
  if (query == nullptr) {
    query = first_symbol(library, {"MKL_Get_Max_Threads", "bli_thread_get_num_threads"});
  } else if (void* openmp_query = dlsym(library, "omp_get_max_threads")) {
    query = openmp_query;  // an OpenBLAS built on OpenMP updates its own count only in its next call
  }
  dlclose(library);
  return reinterpret_cast<ThreadQuery>(query);
}

}  // namespace

void* find_hidden_definition(const char* name) {
  static const char ours = 0;
  void* definition = dlsym(RTLD_NEXT, name);
  return definition != nullptr ? definition : search_loaded_objects(name, &ours);
}

void Symbol::search() {
  void* definition = find_hidden_definition(name_);
  if (definition != nullptr) thread_query_.store(thread_query_beside(definition), std::memory_order_relaxed);
  dlerror();  // our misses are not the program's errors
  definition_.store(definition, std::memory_order_relaxed);
  searched_.store(true, std::memory_order_release);
}

}  // namespace hetero::blas
