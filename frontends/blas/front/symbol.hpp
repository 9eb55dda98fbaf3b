// Finds the definition that one of our exported names hides.
#pragma once

#include <atomic>

#include "call.hpp"

namespace hetero::blas {

// A handle from dlopen, or null.
void* library_with(const void* function);

bool is_ours(const void* function);

// The first loaded function of this name that is not ours, or null.
void* find_hidden_definition(const char* name);

// What a call would have reached without us.
struct Definition {
  void* function = nullptr;            // null if the program has none
  ThreadQuery threads = nullptr;       // of that function's library
  bool wide = false;                   // its integers have 64 bits
  void* divide_and_conquer = nullptr;  // that library's dbdsdc for gesdd, and its dstedc for syevd and sygvd

  // One that was passed by address, and one that was passed in a register whose upper half may hold anything.
  [[nodiscard]] std::int64_t read(const void* integer) const {
    return wide ? *static_cast<const std::int64_t*>(integer) : *static_cast<const int*>(integer);
  }
  [[nodiscard]] std::int64_t value_of(std::int64_t word) const { return wide ? word : int(word); }
};

class Symbol {
 public:
  explicit constexpr Symbol(const char* name) : name_(name) {}

  // Libraries that are loaded privately may each bring a BLAS of their own, with integers of another width.
  Definition definition_for(const void* caller) {
    const auto address = reinterpret_cast<std::uintptr_t>(caller);
    for (const Binding* known = bindings_.load(std::memory_order_acquire); known != nullptr;
         known = known->next) {
      if (address >= known->first && address <= known->last) return known->definition;
    }
    return bind(address);
  }

 private:
  // For the callers between two addresses. It is never freed.
  struct Binding {
    std::uintptr_t first;
    std::uintptr_t last;
    Definition definition;
    const Binding* next;
  };

  Definition bind(std::uintptr_t caller);

  const char* name_;
  std::atomic<const Binding*> bindings_{nullptr};
};

}  // namespace hetero::blas
