// Finds the definition that one of our exported names hides.
#pragma once

#include <atomic>

#include "call.hpp"

namespace hetero::blas {

// The first loaded function of this name that is not ours, or null.
void* find_hidden_definition(const char* name);

class Symbol {
 public:
  explicit constexpr Symbol(const char* name) : name_(name) {}

  // The program's own function of this name, or null.
  void* hidden_definition() {
    if (!searched_.load(std::memory_order_acquire)) search();
    return definition_.load(std::memory_order_relaxed);
  }

  // From the library of hidden_definition(), once that has been called; or null.
  [[nodiscard]] ThreadQuery thread_query() const { return thread_query_.load(std::memory_order_relaxed); }

 private:
  void search();

  const char* name_;
  std::atomic<void*> definition_{nullptr};
  std::atomic<ThreadQuery> thread_query_{nullptr};
  std::atomic<bool> searched_{false};
};

}  // namespace hetero::blas
